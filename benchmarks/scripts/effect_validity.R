# The analyses of effect_validity.py by mice, as CSV on stdout. Arguments: the cohort's file, imputations, sweeps.
suppressPackageStartupMessages({library(mice); library(survival)})
arguments <- commandArgs(trailingOnly = TRUE)
cohort <- read.csv(arguments[1], na.strings = c("", "NA"), stringsAsFactors = TRUE)
cohort$id <- NULL

if ("status" %in% names(cohort)) {
  for (name in c("trt", "ascites", "hepato", "spiders")) cohort[[name]] <- factor(cohort[[name]])
  terms <- setdiff(names(cohort), c("time", "status"))
  time <- cohort$time
  cohort$died <- as.integer(cohort$status == 2)
  cohort$transplanted <- as.integer(cohort$status == 1)
  cohort$death_hazard <- nelsonaalen(cohort, time, died)
  cohort$transplant_hazard <- nelsonaalen(cohort, time, transplanted)
  cohort[c("time", "status")] <- NULL
  fit <- function(table) coxph(reformulate(terms, "Surv(time, died)"), cbind(table, time))
} else {
  cohort$dataset <- NULL
  cohort$chol[cohort$chol == 0] <- NA
  cohort$trestbps[cohort$trestbps == 0] <- NA
  cohort$num <- as.integer(cohort$num > 0)
  for (name in c("fbs", "exang")) cohort[[name]] <- factor(cohort[[name]])
  for (name in c("cp", "restecg", "slope", "thal")) {
    cohort[[name]] <- relevel(cohort[[name]], names(which.max(table(cohort[[name]]))))
  }
  fit <- function(table) glm(num ~ ., binomial, table)
}

seconds <- system.time({
  imputed <- mice(cohort, m = as.integer(arguments[2]), maxit = as.integer(arguments[3]), seed = 1, printFlag = FALSE)
  pooled <- summary(pool(lapply(complete(imputed, "all"), fit)))
})[["user.self"]]
write.csv(cbind(pooled[c("term", "estimate", "std.error")], seconds), row.names = FALSE)
