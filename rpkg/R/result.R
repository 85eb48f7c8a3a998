# Runs a Python function of (X, y) on what read_call() gave. `first` are arguments before those.
analyse <- function(path, input, class, first = list()) {
  arguments <- c(
    first, list(table_record(input$x), training_labels(input$y, warn = FALSE)),
    row_arguments(input), python_options(input$options, input$x)
  )
  new_result(call_python(NULL, path, arguments), class)
}

# A data frame that plot() can draw.
new_result <- function(table, class) {
  structure(table, class = c(class, "dvcstat_result", "data.frame"))
}

#' @export
tidy.dvcstat_result <- function(x, ...) {
  refuse_extra(...)
  as.data.frame(x)
}
