#' Simulations and example data
#'
#' The two simulations are those of Zhang, Lin and Li. `make_mixture()` has four classes that two
#' blocks of ten variables tell apart. `make_correlated_mixture()` has one relevant block of ten,
#' and a second that is correlated with it within each class. All other variables are noise.
#'
#' `load_wisconsin()` gives the diagnostic breast cancer data of W. H. Wolberg, W. N. Street and
#' O. L. Mangasarian, from scikit-learn's copy.
#'
#' @inheritParams dvc_fit
#' @param n_samples,n_features The numbers of rows and of columns (at least 20).
#' @param shuffle Whether to put the columns in random order.
#' @param correlation Between each relevant variable and its partner in the second block.
#' @param copy_noise If given, the second block is instead the first plus normal noise of this
#'   standard deviation.
#' @return The simulations give a list: the matrix `x`, the factor `y`, and `relevant`, the
#'   positions of the relevant columns. `load_wisconsin()` gives a data frame of 569 tumours, with
#'   30 measurements and the `diagnosis`.
#' @examples
#' str(make_mixture(100, 40, seed = 1))
#' table(load_wisconsin()$diagnosis)
#' @export
make_mixture <- function(n_samples = 1000, n_features = 100, shuffle = FALSE, seed = NULL) {
  simulate("datasets.make_mixture", as.list(environment()))
}

#' @rdname make_mixture
#' @export
make_correlated_mixture <- function(n_samples = 1000, n_features = 100, correlation = 0.9,
                                    copy_noise = NULL, shuffle = FALSE, seed = NULL) {
  simulate("datasets.make_correlated_mixture", as.list(environment()))
}

simulate <- function(path, options) {
  data <- call_python(NULL, path, python_options(options))
  colnames(data$X) <- paste0("V", seq_len(ncol(data$X)))
  list(x = data$X, y = factor(data$y + 1), relevant = data$relevant + 1L)
}

#' @rdname make_mixture
#' @export
load_wisconsin <- function() {
  parts <- core("datasets.load_wisconsin")
  data.frame(parts[[1]], diagnosis = factor(unname(parts[[2]])), check.names = FALSE)
}
