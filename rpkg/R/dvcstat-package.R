#' @section Where to start:
#' [dvc_fit()] finds the chain of variable blocks, and [avs_tree()] the subgroups that need only
#' part of it. [dvc_setup()] says which Python is in use and what it lacks.
#'
#' @section Conditions:
#' Errors have class `dvcstat_error`, and warnings `dvcstat_warning`. Those from Python name their
#' type there in the field `type`; errors also carry its traceback in `traceback`.
#'
#' @keywords internal
#' @importFrom rlang .data %||%
#' @importFrom stats predict
"_PACKAGE"

#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' @importFrom generics augment
#' @export
generics::augment

#' @importFrom rpart prune
#' @export
rpart::prune
