refuse <- function(..., fields = list()) {
  stop(do.call(errorCondition, c(list(paste0(...), class = "dvcstat_error"), fields)))
}

caution <- function(..., fields = list()) {
  warning(do.call(warningCondition, c(list(paste0(...), class = "dvcstat_warning"), fields)))
}

# Quotes the first few values for a message, and counts the rest.
listed <- function(values, limit = 5) {
  shown <- toString(paste0("'", utils::head(values, limit), "'"))
  if (length(values) > limit) paste(shown, "and", length(values) - limit, "more") else shown
}

refuse_extra <- function(...) {
  if (...length()) {
    given <- setdiff(...names(), c("", NA))
    refuse(if (length(given)) paste0("Unknown argument ", listed(given), ".") else too_many)
  }
}

too_many <- "Too many unnamed arguments: give each option by its full name."

one_of <- function(value, choices, name = deparse(substitute(value))) {
  if (!(is.character(value) && length(value) == 1 && value %in% choices)) {
    refuse(name, " must be one of ", listed(choices, 20), "; got ", listed(value), ".")
  }
  value
}

# A function that Python calls with its progress. Each change of percentage is a message.
progress_reporter <- function() {
  last <- ""
  function(description, done, total) {
    line <- sprintf("%s %3d%%", description, floor(100 * done / max(total, 1)))
    if (line != last) {
      message("\r", formatC(line, width = -nchar(last)), appendLF = done >= total)
      last <<- line
    }
  }
}
