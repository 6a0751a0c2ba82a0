# Rscript missforest.R FILE...: impute each FILE into FILE.out with missForest's defaults, and print the CPU times.
suppressMessages({ library(missForest); library(ranger) })
options(ranger.num.threads = 1, warn = -1)
set.seed(0)
for (file in commandArgs(trailingOnly = TRUE)) {
  data <- read.csv(file, na.strings = "", stringsAsFactors = TRUE)
  used <- system.time(filled <- missForest(data, num.threads = 1)$ximp)
  write.csv(filled, paste0(file, ".out"), row.names = FALSE)
  cat(used[["user.self"]] + used[["sys.self"]], "\n")
}
