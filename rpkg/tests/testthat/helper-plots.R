# Draws a figure, which must give no warning, and returns it.
expect_draws <- function(object, ...) {
  withr::local_pdf(NULL)
  testthat::expect_silent(figure <- plot(object, ...))
  testthat::expect_s3_class(figure, "ggplot")
  invisible(figure)
}
