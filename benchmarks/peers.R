# Rscript peers.R METHOD FOLDER RUNS: run a peer on FOLDER/in.csv on one thread, and print its least CPU time.
suppressMessages({ library(mice); library(missForest); library(ranger) })
options(ranger.num.threads = 1, warn = -1)
arguments <- commandArgs(trailingOnly = TRUE)
method <- arguments[1]
data <- read.csv(file.path(arguments[2], "in.csv"), na.strings = "", stringsAsFactors = TRUE)
set.seed(0)

chained <- function(data, ...) {
  fit <- mice(data, m = 5, maxit = 5, printFlag = FALSE, ...)
  do.call(rbind, complete(fit, "all"))
}
flags_as_factors <- function(data) {
  is_flag <- sapply(data, function(cells) length(unique(na.omit(cells))) == 2)
  data[is_flag] <- lapply(data[is_flag], factor)
  data
}
peers <- list(
  norm = function() chained(flags_as_factors(data), defaultMethod = c("norm", "logreg", "polyreg", "polr")),
  pmm = function() chained(data, method = "pmm"),
  rf = function() chained(flags_as_factors(data), method = "rf"),
  missforest = function() missForest(flags_as_factors(data), maxiter = 2, ntree = 100, num.threads = 1)$ximp,
  gower = function() {
    filled <- data
    for (name in names(data)[colSums(is.na(data)) > 0]) {
      gaps <- is.na(data[[name]])
      others <- data[names(data) != name]
      near <- gower::gower_topn(others[gaps, ], others[!gaps, ], n = 10, nthread = 1)$index
      donors <- data[[name]][!gaps]
      typical <- if (is.factor(donors)) function(x) names(which.max(table(x))) else median
      filled[gaps, name] <- apply(near, 2, function(rows) typical(donors[rows]))
    }
    filled
  },
  ranger = function() {
    train <- data[data$held == 0, names(data) != "held"]
    fit <- ranger(x = train[names(train) != "y"], y = factor(train$y), probability = TRUE, num.trees = 400,
                  max.depth = 8, min.node.size = 1, oob.error = FALSE, num.threads = 1, verbose = FALSE)
    data.frame(risk = predict(fit, data[data$held == 1, ], num.threads = 1)$predictions[, "1"])
  }
)

seconds <- sapply(seq_len(as.integer(arguments[3])), function(run) {
  used <- system.time(result <- peers[[method]]())
  write.csv(result, file.path(arguments[2], paste0(run, ".csv")), row.names = FALSE)
  used[["user.self"]] + used[["sys.self"]]
})
cat(min(seconds))
