# The R side of metrics.py: Rscript metrics.R FOLDER. Reads rows.csv, and prints each job's values and CPU seconds.
suppressMessages({library(riskRegression); library(survival); library(prodlim)})
data.table::setDTthreads(1)
rows <- read.csv(file.path(commandArgs(TRUE)[1], "rows.csv"))

weighted <- function(formula, model) function() {
  found <- Score(list(m = matrix(rows$risk)), formula, data = rows, times = 1, cause = 1, cens.model = model,
                 metrics = c("auc", "brier"), summary = "ipa", se.fit = FALSE, conf.int = FALSE, contrasts = FALSE)
  c(found$AUC$score$AUC, found$Brier$score$Brier[2], found$Brier$score$IPA[2])
}
c_index <- function(weights) function() {
  concordancefit(Surv(rows$time, rows$status), rows$risk, reverse = TRUE, ymax = 1, timewt = weights,
                 std.err = FALSE, timefix = FALSE)$concordance
}
jobs <- list(
  "Kaplan-Meier" = weighted(Hist(time, status) ~ 1, "km"),
  "Cox" = weighted(Hist(time, status) ~ x1 + x2, "cox"),
  "competing, KM" = weighted(Hist(time, cause) ~ 1, "km"),
  "competing, Cox" = weighted(Hist(time, cause) ~ x1 + x2, "cox"),
  "harrell_c" = c_index("n"),
  "uno_c" = c_index("n/G2")
)
cat(jsonlite::toJSON(digits = NA, lapply(jobs, function(job) {
  for (warming in 1:3) values <- job()  # R compiles a function over its first calls
  calls <- 0
  start <- proc.time()[["user.self"]]
  while ((spent <- proc.time()[["user.self"]] - start) < 0.3) {
    job()
    calls <- calls + 1
  }
  list(values = unname(values), seconds = spent / calls)
})))
