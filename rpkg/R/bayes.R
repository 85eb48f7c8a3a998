#' Fit a Bayesian neural network that learns how relevant each variable is
#'
#' A tanh network with the hierarchical prior of automatic relevance determination (ARD), averaged
#' over its posterior by Hamiltonian Monte Carlo. A warning says when the chains disagree.
#'
#' @inheritParams dvc_fit
#' @param ... Further options, by name. `n_chains`, `n_draws` and `n_warmup` set the sampling
#'   effort. `ard_shape` is smaller for a sparser prior. `scale = FALSE` keeps the columns' relative
#'   scales, as suits principal components.
#' @param hidden The units in each hidden layer. `NULL` gives Bayesian logistic regression.
#' @param ard Whether each input has its own relevance.
#' @param class_weight `"balanced"` to minimise the balanced error, or a weight for each class by
#'   name.
#' @return A list of class `bayesian_mlp`, with the data frames `relevance` (a row per variable,
#'   with a 90% interval) and `diagnostics` (R-hat and effective sample sizes).
#' @references Neal and Zhang (2003), "Classification for high dimensional problems using Bayesian
#'   neural networks and Dirichlet diffusion trees", NIPS feature selection workshop.
#' @seealso [predict.dvcstat_classifier()], [dvc_plots].
#' @examples
#' set.seed(1)
#' fit <- bayesian_mlp(am ~ wt + hp + qsec, mtcars, hidden = NULL)
#' fit$relevance
#' predict(fit, head(mtcars), type = "prob")
#' @export
bayesian_mlp <- function(x, y, ..., data = NULL, hidden = c(25, 8), ard = TRUE,
                         class_weight = NULL, seed = NULL, n_jobs = NULL,
                         verbose = interactive()) {
  fit_model("BayesianMLPClassifier", read_call())
}

#' Classify by a Bayesian hierarchical clustering
#'
#' Fits a Dirichlet diffusion tree to the predictors of all cases, labelled or not, and passes the
#' classes along it. It works best on a few dozen columns, such as principal components.
#'
#' @inheritParams bayesian_mlp
#' @param ... Further options, by name. `n_chains`, `n_draws` and `n_warmup` set the sampling
#'   effort. `r` fixes the sharpness of the weighted rule, which cross-validation otherwise chooses.
#'   `scale = FALSE` keeps the columns' relative scales. `start = "random"` checks convergence.
#' @param unlabelled Further cases, without classes, to put in the tree.
#' @param groups The subject of each row. A subject's rows are held out together.
#' @param rule How classes pass along the tree: `"branch"`, `"nearest"`, `"dissimilarity"`,
#'   `"weighted"` or `"gp"`. The first three are reconstructions, since the source names them
#'   without defining them.
#' @param divergence The divergence function: `"inverse"` or `"inverse_square"`.
#' @param object A fitted `diffusion_tree`.
#' @return A list of class `diffusion_tree`, with the data frames `cases` (the unlabelled ones
#'   last), `variances` and `diagnostics`, and the number `r`. `divergence_times()` gives the matrix
#'   of the mean times, from 0 to 1, at which two cases part.
#' @inherit bayesian_mlp references seealso
#' @examples
#' set.seed(1)
#' rows <- seq(1, 150, by = 3)
#' fit <- diffusion_tree(Species ~ ., iris[rows, ], unlabelled = iris[c(2, 53), ])
#' tail(fit$cases)
#' divergence_times(fit)[1:3, 1:3]
#' plot(fit)
#' @export
diffusion_tree <- function(x, y, ..., data = NULL, unlabelled = NULL, groups = NULL,
                           rule = "branch", divergence = "inverse", class_weight = NULL,
                           seed = NULL, n_jobs = NULL, verbose = interactive()) {
  fit_model("DiffusionTreeClassifier", read_call())
}

#' @rdname diffusion_tree
#' @export
divergence_times <- function(object) {
  expect_model(object, "diffusion_tree")
  ask(object, "divergence_times_")
}

#' Fit one of Neal and Zhang's recipes
#'
#' Screening, principal components, Bayesian networks and the diffusion tree, composed as in the
#' winning entries of the NIPS 2003 feature selection challenge.
#'
#' @inheritParams diffusion_tree
#' @param ... Further options, by name. `n_chains`, `n_draws` and `n_warmup` set the sampling
#'   effort. `n_relevant` refits the small network on so many variables. `cv` gives the folds that
#'   weigh the members.
#' @param unlabelled Further cases, without classes, for the principal components and the tree.
#' @param recipe `"small"` is a network on screened variables, and `"large"` one on principal
#'   components. `"combo"` weighs both and the diffusion tree by their held-out loss.
#' @return A list of class `neal_zhang`, with the data frames `members`, `variables` and
#'   `diagnostics`.
#' @inherit bayesian_mlp references seealso
#' @examples
#' data <- make_mixture(60, 30, seed = 1)
#' # So few draws make the example quick; a warning may say that they are too few.
#' fit <- neal_zhang(data$x, data$y, recipe = "small", n_draws = 20, n_warmup = 20, seed = 1)
#' fit$members
#' selected_variables(fit)
#' @export
neal_zhang <- function(x, y, ..., data = NULL, unlabelled = NULL, groups = NULL, recipe = "combo",
                       class_weight = NULL, seed = NULL, n_jobs = NULL, verbose = interactive()) {
  fit_model("NealZhangClassifier", read_call())
}

#' @export
glance.dvcstat_bayesian <- function(x, ...) {
  refuse_extra(...)
  checks <- x$diagnostics
  data.frame(
    rhat_max = max(checks$rhat_max), ess_min = min(checks$ess_min), agree = all(checks$agree)
  )
}
