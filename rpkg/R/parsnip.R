#' A parsnip model for the chain
#'
#' Lets tidymodels fit, resample and tune [dvc_fit()]. Its other options go in
#' `set_engine("dvcstat", ...)`. Case weights, factors, missing values and sparse matrices pass
#' through unchanged.
#'
#' @param mode Only `"classification"`.
#' @param engine Only `"dvcstat"`.
#' @param block_size,n_blocks,max_length As in [dvc_fit()]; each may be `tune()`.
#' @return A parsnip model specification.
#' @examplesIf requireNamespace("parsnip", quietly = TRUE)
#' fit <- parsnip::fit(dvc_chain(block_size = 2), Species ~ ., data = iris)
#' predict(fit, head(iris), type = "prob")
#' @export
dvc_chain <- function(mode = "classification", engine = "dvcstat", block_size = NULL,
                      n_blocks = NULL, max_length = NULL) {
  rlang::check_installed("parsnip")
  arguments <- list(
    block_size = rlang::enquo(block_size), n_blocks = rlang::enquo(n_blocks),
    max_length = rlang::enquo(max_length)
  )
  parsnip::new_model_spec(
    "dvc_chain",
    args = arguments, eng_args = NULL, mode = mode, method = NULL, engine = engine
  )
}

#' @exportS3Method stats::update
update.dvc_chain <- function(object, parameters = NULL, block_size = NULL, n_blocks = NULL,
                             max_length = NULL, fresh = FALSE, ...) {
  arguments <- list(
    block_size = rlang::enquo(block_size), n_blocks = rlang::enquo(n_blocks),
    max_length = rlang::enquo(max_length)
  )
  parsnip::update_spec(object, parameters, arguments, fresh, "dvc_chain", ...)
}

# The ranges that tune_grid() explores when it is given no grid.
tuning_ranges <- list(block_size = c(2L, 50L), n_blocks = c(2L, 20L), max_length = c(1L, 10L))

register_engine <- function(...) {
  model <- "dvc_chain"
  if (model %in% parsnip::get_from_env("models")) {
    return(invisible())
  }
  register <- function(setter, ...) setter(model, mode = "classification", eng = "dvcstat", ...)
  parsnip::set_new_model(model)
  parsnip::set_model_mode(model, "classification")
  register(parsnip::set_model_engine)
  register(parsnip::set_dependency, pkg = "dvcstat")
  for (name in names(tuning_ranges)) {
    parameter <- list(pkg = "dials", fun = "num_terms", range = tuning_ranges[[name]])
    parsnip::set_model_arg(model, "dvcstat", name, name, parameter, has_submodel = FALSE)
  }
  register(parsnip::set_fit, value = list(
    interface = "data.frame", protect = c("x", "y", "weights"),
    func = c(pkg = "dvcstat", fun = "dvc_fit"), defaults = list(verbose = FALSE)
  ))
  register(parsnip::set_encoding, options = list(
    predictor_indicators = "none", compute_intercept = FALSE, remove_intercept = FALSE,
    allow_sparse_x = TRUE
  ))
  tidiers <- list(
    class = function(result, object) result$.pred_class,
    prob = function(result, object) stats::setNames(result, object$fit$levels)
  )
  for (type in names(tidiers)) {
    register(parsnip::set_pred, type = type, value = list(
      pre = NULL, post = tidiers[[type]], func = c(fun = "predict"),
      args = list(object = quote(object$fit), newdata = quote(new_data), type = type)
    ))
  }
}
