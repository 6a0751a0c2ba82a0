# Rscript survival.R METHOD FOLDER: run a peer on FOLDER/train.csv on one thread, write its answer to
# FOLDER/out.csv, and print its least CPU time.
suppressMessages({ library(survival); library(ranger) })
arguments <- commandArgs(trailingOnly = TRUE)
read <- function(name) read.csv(file.path(arguments[2], name), stringsAsFactors = TRUE)
train <- read("train.csv")
test <- read("test.csv")
everything <- reformulate(setdiff(names(train), c("time", "status")), quote(Surv(time, status)))

# A coarse grid of times makes ranger faster and smaller.
forest <- function(rule) {
  fit <- ranger(everything, train, num.trees = 300, min.node.size = 50, splitrule = rule, oob.error = FALSE,
                time.interest = c(30, 90, 180, 365, 730, 1095), num.threads = 1, seed = 1, verbose = FALSE)
  1 - predict(fit, test, num.threads = 1)$survival[, 3]
}
peers <- list(
  coxph = function() coxph(everything, train)$loglik[2],
  step = function() {
    null <- coxph(Surv(time, status) ~ 1, train)
    attr(terms(step(null, everything, direction = "forward", k = log(nrow(train)), trace = 0)), "term.labels")
  },
  logrank = function() forest("logrank"),
  extratrees = function() forest("extratrees")
)

seconds <- sapply(seq_len(if (arguments[1] == "coxph") 5 else 1), function(run) {
  used <- system.time(answer <- peers[[arguments[1]]]())
  write.csv(data.frame(answer), file.path(arguments[2], "out.csv"), row.names = FALSE)
  used[["user.self"]] + used[["sys.self"]]
})
cat(min(seconds))
