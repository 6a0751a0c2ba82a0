# Rscript runner.R PACKAGE...: run the code in this folder on its inputs, and write its answer and its cost.
# It measures as clock.py does.
for (name in commandArgs(trailingOnly = TRUE)) suppressMessages(library(name, character.only = TRUE))
options(ranger.num.threads = 1, warn = -1)
for (file in Sys.glob(c("*.frame", "*.array"))) {
  value <- read.csv(file, na.strings = "", stringsAsFactors = TRUE)
  assign(tools::file_path_sans_ext(file), if (endsWith(file, "array")) drop(as.matrix(value)) else value)
}
work <- compiler::cmpfun(eval(parse(text = c("function() {", readLines("code"), "}"))))
cpu <- function(calls) sum(system.time(for (call in seq_len(calls)) answer <<- work(), gcFirst = FALSE)[1:2]) / calls
megabytes <- function(name) as.numeric(gsub("\\D", "", grep(name, readLines("/proc/self/status"), value = TRUE))) * 1024 / 1e6
held <- function(name) megabytes(name) - megabytes("RssFile")

set.seed(0)
invisible(gc())
writeLines("5", "/proc/self/clear_refs")
before <- held("VmRSS")
invisible(file.create("started"))
seconds <- cpu(1)
unlink("started")
peak <- max(held("VmHWM") - before, 0)
write.csv(as.data.frame(answer), "answer", row.names = FALSE)
if (seconds < 1.5) {
  calls <- 1
  # The clock moves a millisecond at a time.
  while ((each <- cpu(calls)) * calls < 0.04) calls <- 3 * calls
  seconds <- if (each > 0.15) min(seconds, each) else min(replicate(3, cpu(calls)))
}
cat(seconds, peak, file = "cost")
