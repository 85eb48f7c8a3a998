#' Convert a tree to an rpart object
#'
#' The result is an ordinary rpart fit that needs no Python. `print()`, `summary()`, `predict()`,
#' [rpart::printcp()], [rpart::plotcp()], [rpart::prune()], `rpart.plot::rpart.plot()` and
#' `partykit::as.party()` work on it.
#'
#' Its formula has only the variables that appear in a split, as primary, competitor or surrogate.
#' `as.party()` needs the training data, so it fails after `keep_data = FALSE`. It also fails, as
#' it does on rpart's own fits, when training rows stop at an inner node.
#'
#' For an AVS tree the response is the nu-number, so the object predicts a subgroup's mean nu and
#' not a class. Its cp table describes the tree before leaves of equal length were merged.
#'
#' @param tree A fit from [regression_tree()] or [avs_tree()].
#' @param ... Must be empty.
#' @return An object of class `rpart`; see [rpart::rpart.object].
#' @examples
#' set.seed(1)
#' fit <- as_rpart(regression_tree(Ozone ~ ., airquality))
#' rpart::printcp(fit)
#' plot(fit, margin = 0.1)
#' text(fit, use.n = TRUE)
#' @export
as_rpart <- function(tree, ...) {
  refuse_extra(...)
  expect_model(tree, c("regression_tree", "avs_tree"))
  is_avs <- inherits(tree, "avs_tree")
  read <- function(path) ask(tree, paste0(if (is_avs) "tree_.", path))

  nodes <- read("training_nodes_")
  rows <- which(nodes > 0)
  y <- if (is_avs) tree$nu else tree$training$y
  x <- rpart_predictors(tree, read, rows)
  sources <- lapply(names(x), term_source, tree$blueprint$terms)
  # rpart cannot find a variable whose name R would escape, so such characters are left out.
  renamed <- stats::setNames(make.unique(gsub("[`\\\\[:cntrl:]]", "", names(x))), names(x))
  rename <- function(names) unname(ifelse(names %in% names(renamed), renamed[names], names))
  names(x) <- unname(renamed)
  outcome <- make.unique(c(names(x), if (is_avs) "nu" else "y"))[ncol(x) + 1]
  terms <- rpart_terms(x, outcome, sources, tree$blueprint$env %||% baseenv())

  fit <- list(
    frame = rpart_frame(tree$frame, rename),
    where = stats::setNames(match(nodes[rows], tree$frame$node), rows),
    call = match.call(),
    terms = terms,
    cptable = rpart_cptable(tree$cptable),
    method = "anova",
    control = rpart_control(read("get_params")),
    functions = list(summary = rpart_node_summary, text = rpart_node_text),
    numresp = 1L,
    ordered = vapply(x, is.ordered, NA)
  )
  if (nrow(tree$splits)) {
    fit$splits <- as.matrix(tree$splits[c("count", "ncat", "improve", "index", "adj")])
    rownames(fit$splits) <- rename(tree$splits$var)
    fit$csplit <- if (any(tree$splits$ncat > 1)) read("csplit_")
    fit$variable.importance <- rlang::set_names(tree$variable_importance, rename)
  }
  if (!is.null(y)) {
    fit$y <- stats::setNames(as.double(y[rows]), rows)
  }
  if (nrow(x)) {
    columns <- c(stats::setNames(list(unname(fit$y)), outcome), x)
    columns[["(weights)"]] <- tree$training$weights[rows]
    fit$model <- structure(columns, class = "data.frame", row.names = rows, terms = terms)
  }
  if (length(rows) < length(nodes)) {
    dropped <- which(nodes == 0)
    fit$na.action <- structure(dropped, names = dropped, class = c("na.rpart", "omit"))
  }
  structure(fit, xlevels = lapply(Filter(is.factor, x), levels), class = "rpart")
}

rpart_frame <- function(frame, rename) {
  columns <- c("n", "wt", "dev", "yval", "complexity", "ncompete", "nsurrogate")
  data.frame(var = rename(frame$var), frame[columns], row.names = as.integer(frame$node))
}

rpart_cptable <- function(cptable) {
  table <- as.matrix(cptable)
  dimnames(table) <- list(seq_len(nrow(table)), sub("_", " ", names(cptable)))
  table
}

rpart_control <- function(options) {
  given <- Filter(Negate(is.null), options[names(options) %in% names(rpart::rpart.control())])
  given$xval <- if (length(given$xval) > 1) length(unique(unlist(given$xval))) else given$xval
  do.call(rpart::rpart.control, given)
}

# The training rows of the variables in the splits; no rows if the data were not kept. The others
# are left out because terms() cannot take tens of thousands, but a formula needs at least one.
rpart_predictors <- function(tree, read, rows) {
  names <- read("schema_.names")
  kept <- tree$training$x
  used <- which(names %in% tree$splits$var)
  if (!length(used)) {
    used <- match(colnames(kept)[1], names, nomatch = 1)[1]
  }
  factors <- read("schema_.levels")
  ordered <- unlist(read("schema_.ordered")) + 1
  has_data <- !is.null(kept) && all(names[used] %in% colnames(kept))
  columns <- lapply(used, function(position) {
    values <- if (has_data) kept[rows, names[position]] else double()
    levels <- unlist(factors[[as.character(position - 1)]])
    if (is.null(levels)) values else as_tree_factor(values, levels, position %in% ordered)
  })
  new_frame(stats::setNames(columns, names[used]), if (has_data) length(rows) else 0L)
}

# The tree's levels are trimmed. New data will have the spelling of the training data.
as_tree_factor <- function(values, levels, ordered) {
  spellings <- c(levels(as.factor(values)), levels)
  labels <- spellings[match(levels, trimws(spellings))]
  factor(trimws(values), levels, labels, ordered = ordered)
}

rpart_terms <- function(x, outcome, sources, env) {
  formula <- stats::as.formula(call("~", as.name(outcome), quote(.)), env)
  terms <- stats::terms(formula, data = x[0, , drop = FALSE])
  # Without the training data, a logical column cannot be told from a numeric one.
  checked <- vapply(sources, is.name, NA) & (nrow(x) > 0 | vapply(x, is.factor, NA))
  structure(
    terms,
    predvars = as.call(c(quote(list), as.name(outcome), sources)),
    dataClasses = vapply(x[checked], stats::.MFclass, "")
  )
}

# How to get a variable from new data: by name, or from a term such as log(a) or poly(a, 2).
term_source <- function(name, derived) {
  parent <- Find(function(label) startsWith(name, paste0(label, ".")), names(derived))
  if (name %in% names(derived)) {
    derived[[name]]
  } else if (is.null(parent)) {
    as.name(name)
  } else {
    column <- utils::type.convert(substring(name, nchar(parent) + 2), as.is = TRUE)
    bquote(.(derived[[parent]])[, .(column)])
  }
}

# rpart calls these two to describe nodes. Their environment is base R's, so that a saved object
# opens without this package.
rpart_node_summary <- local(envir = baseenv(), function(yval, dev, wt, ylevel, digits) {
  paste0(sprintf("  mean=%.*g", digits, yval), sprintf(", MSE=%.*g", digits, dev / wt))
})

rpart_node_text <- local(envir = baseenv(), function(yval, dev, wt, ylevel, digits, n,
                                                     use.n) { # nolint: object_name_linter.
  paste0(sprintf("%.*g", digits, yval), if (use.n) paste0("\nn=", n))
})
