# Formulas are read here because terms() overflows R's stack on `y ~ .` with 20,000 columns.

# The predictors and outcome of a formula, and the blueprint that derives the same terms later.
# The dot leaves out the outcome and the `reserved` columns, which hold weights or groups.
read_formula <- function(formula, data, reserved) {
  if (is.matrix(data)) {
    data <- as.data.frame(data)
  }
  if (!is.null(data) && !is.data.frame(data)) {
    refuse("With a formula, data must be a data frame; got ", class(data)[1], ".")
  }
  env <- environment(formula)
  outcome <- if (length(formula) == 3) formula[[2]]
  terms <- signed_terms(formula[[length(formula)]])
  dot <- which(!names(data) %in% c(all.vars(outcome), reserved))
  if (is.null(data) && "." %in% terms$label) {
    refuse("The dot in a formula needs data.")
  }
  unknown <- setdiff(terms$label[!terms$added], c(names(data), terms$label[terms$added]))
  if (length(unknown)) {
    refuse("The formula removes ", listed(unknown), ", which data lacks.")
  }

  labels <- kept_labels(terms, names(data)[dot])
  if (is.name(outcome) && as.character(outcome) %in% labels) {
    refuse("The outcome ", listed(as.character(outcome)), " is also among the predictors.")
  }
  # Repeated names are all taken, so that they are reported and not silently dropped.
  columns <- as.list(data)[names(data) %in% labels]
  derived <- terms$expression[match(labels[!labels %in% names(data)], terms$label)]
  values <- lapply(derived, evaluate, data, env)
  x <- as_model_frame(columns, values, nrow(data) %||% NROW(c(values, list(NULL))[[1]]))
  x <- new_frame(.subset(x, order(match(names(x), labels))), nrow(x))
  calls <- vapply(derived, is.call, NA)
  blueprint <- if (any(calls)) new_blueprint(derived[calls], values[calls], data, nrow(x), env)
  list(x = x, y = evaluate(outcome, data, env), outcome = all.vars(outcome), blueprint = blueprint)
}

# `inputs` are the variables with a value per row, which new data must supply. makepredictcall()
# fixes what a term learnt from the training rows, such as the centre in scale(). Of the formula's
# environment only the constants and functions are kept, so a saved fit leaves its data behind.
new_blueprint <- function(terms, values, data, n_rows, env) {
  variables <- unique(unlist(lapply(terms, all.vars)))
  per_row <- function(name) name %in% names(data) || NROW(get0(name, env)) == n_rows
  inputs <- Filter(per_row, variables)
  others <- setdiff(unlist(lapply(terms, all.names)), inputs)
  found <- mget(others, env, ifnotfound = list(NULL), inherits = TRUE)
  list(
    terms = Map(stats::makepredictcall, values, terms), inputs = inputs,
    env = list2env(Filter(Negate(is.null), found), parent = topenv(env))
  )
}

kept_labels <- function(terms, dot) {
  labels <- as.list(terms$label)
  labels[terms$label == "."] <- list(dot)
  added <- rep(terms$added, lengths(labels))
  labels <- as.character(unlist(labels))
  last <- !duplicated(labels, fromLast = TRUE)
  intersect(labels, labels[last & added])
}

as_model_frame <- function(columns, derived, n_rows) {
  if (any(wrong <- vapply(derived, NROW, 0) != n_rows)) {
    refuse("The term ", listed(names(derived)[wrong]), " does not have ", n_rows, " rows.")
  }
  new_frame(c(columns, derived), n_rows)
}

# The terms of a formula's right side in order, each with its label and whether it is added.
signed_terms <- function(side) {
  expressions <- list()
  added <- logical()
  # A loop, since a formula of thousands of terms is as many calls deep.
  pending <- list(list(side, TRUE))
  while (n <- length(pending)) {
    term <- pending[[n]][[1]]
    sign <- pending[[n]][[2]]
    pending[[n]] <- NULL
    operator <- if (is.call(term)) deparse(term[[1]])[1] else ""
    if (operator %in% c("+", "-", "(")) {
      pending[[n]] <- list(term[[length(term)]], xor(sign, operator == "-"))
      if (length(term) == 3) pending[[n + 1]] <- list(term[[2]], sign)
    } else if (operator %in% c(":", "*", "^", "/", "|", "%in%", "offset")) {
      refuse(
        "The formula has the term ", listed(deparse1(term)), ", but takes only variables and ",
        "functions of them. The models find interactions themselves; for arithmetic, use I()."
      )
    } else if (!is.numeric(term)) {
      expressions[[length(expressions) + 1]] <- term
      added[length(added) + 1] <- sign
    }
  }
  label <- vapply(expressions, term_label, "")
  list(expression = stats::setNames(expressions, label), label = label, added = added)
}

term_label <- function(term) {
  if (is.call(term)) deparse1(term) else as.character(term)
}

evaluate <- function(expression, data, env) {
  tryCatch(
    eval(expression, as.list(data)[intersect(all.vars(expression), names(data))], env),
    error = function(error) {
      refuse("Cannot evaluate ", listed(term_label(expression)), ": ", conditionMessage(error))
    }
  )
}

# Adds the terms that a formula derived in training. One whose inputs are absent is left out, and
# is then reported only if the model needs it.
apply_blueprint <- function(blueprint, newdata) {
  newdata <- as.data.frame(if (isS4(newdata)) as.matrix(newdata) else newdata)
  absent <- setdiff(blueprint$inputs, names(newdata))
  terms <- Filter(function(term) !any(all.vars(term) %in% absent), blueprint$terms)
  columns <- as.list(newdata)[!names(newdata) %in% names(terms)]
  as_model_frame(columns, lapply(terms, evaluate, newdata, blueprint$env), nrow(newdata))
}
