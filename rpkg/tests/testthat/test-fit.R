test_that("a fit finds the relevant blocks and holds plain tables", {
  expect_equal(selection_scores(mixture_fit, mixture$relevant)$f1, 1)
  expect_identical(mixture_fit$length, 2L)
  for (table in mixture_fit[c("chain", "variables", "oof")]) {
    expect_identical(class(table), "data.frame")
  }
  expect_identical(mixture_fit$variables$variable, paste0("V", 1:30))
  expect_identical(unique(mixture_fit$oof$row), 1:200)
  expect_identical(mixture_fit$oof$truth, mixture$y[mixture_fit$oof$row])
  expect_identical(min(mixture_fit$oof$fold), 1L)
  expect_identical(as.data.frame(mixture_fit), mixture_fit$chain)
  expect_identical(tidy(mixture_fit), mixture_fit$chain)
  expect_identical(glance(mixture_fit)$n_selected, 20L)
  expect_output(print(mixture_fit), "Cross-validated error.*TRUE")
})

test_that("R and Python give the same probabilities for the same table and seed", {
  path <- withr::local_tempfile(fileext = ".csv")
  utils::write.csv(patients, path, row.names = FALSE)
  expected <- run_python(path = path, c(
    "import pandas as pd",
    "from dvcstat import DVCClassifier",
    "X = pd.read_csv(path)",
    "y = X.pop('status')",
    "X['stage'] = pd.Categorical(X['stage'], ['low', 'mid', 'high'], ordered=True)",
    "fit = DVCClassifier(blocks=[[0, 1, 2], [3, 4, 5, 6]], random_state=1).fit(X, y)",
    "result = fit.predict_proba(X)"
  ))
  risks <- predict(patient_fit, patients, type = "prob")
  expect_named(risks, c(".pred_control", ".pred_case"))
  expect_equal(unname(as.matrix(risks[2:1])), expected, tolerance = 1e-6)
})

test_that("set.seed() fixes the result", {
  fit_after <- function(seed) withr::with_seed(seed, dvc_fit(status ~ ., patients))
  first <- fit_after(1)
  expect_identical(fit_after(1), first)
  expect_false(identical(fit_after(2)$oof$fold, first$oof$fold))
})

test_that("matrices, data frames, sparse matrices and formulas give one fit", {
  frame <- as.data.frame(mixture$x)
  expected <- predict(mixture_fit, mixture$x, type = "prob")
  for (x in list(frame, Matrix::Matrix(mixture$x, sparse = TRUE), unname(mixture$x))) {
    expect_equal(predict(dvc_fit(x, mixture$y, seed = 1), x, "prob"), expected, tolerance = 1e-6)
    expect_equal(predict(mixture_fit, x, type = "prob"), expected)
  }
  fit <- dvc_fit(formula = y ~ ., data = cbind(y = mixture$y, frame), seed = 1)
  expect_equal(predict(fit, frame, type = "prob"), expected, tolerance = 1e-6)
})

test_that("prediction matches columns by name and keeps every row", {
  expected <- predict(mixture_fit, mixture$x, type = "prob")
  shuffled <- data.frame(day = Sys.Date(), mixture$x[, 20:1], id = paste0("p", 1:200))
  shuffled$notes <- as.list(1:200)
  expect_equal(predict(mixture_fit, shuffled, type = "prob"), expected)
  expect_equal(predict(mixture_fit, shuffled[1, ], type = "prob"), expected[1, ])
  expect_identical(dim(predict(mixture_fit, shuffled[0, ], type = "prob")), c(0L, 4L))
  expect_identical(levels(predict(patient_fit, patients[1, ])$.pred_class), c("control", "case"))
  expect_false(isTRUE(all.equal(predict(mixture_fit, mixture$x, "prob", length = 1), expected)))
  expect_refusal(predict(mixture_fit, shuffled[-2]), "newdata lacks the needed column 'V20'")
  expect_refusal(predict(mixture_fit, mixture$x[1, ]), "drop = FALSE")
  expect_refusal(predict(mixture_fit), "newdata is needed")
})

test_that("augment() puts the predictions before the cases", {
  result <- augment(patient_fit, patients[5:8, ])
  expect_named(result, c(".pred_class", ".pred_control", ".pred_case", names(patients)))
  expect_identical(result[names(patients)], patients[5:8, ])
})

test_that("an outcome level without rows gets a warning and probability 0", {
  y <- factor(patients$status, c("unknown", "control", "case"))
  expect_warning(fit <- dvc_fit(patients[1:3], y), "'unknown'", class = "dvcstat_warning")
  risks <- predict(fit, patients, type = "prob")
  expect_named(risks, paste0(".pred_", levels(y)))
  expect_identical(risks$.pred_unknown, numeric(80))
  expect_gt(mean(predict(fit, patients)$.pred_class == y), 0.8)
})

test_that("options count columns and rows from 1", {
  folds <- rep(1:4, each = 20)
  fit <- dvc_fit(
    patients[1:4], patients$status,
    blocks = list(gene = 1, rest = c("a;b", "visits")), always = 2, cv = folds,
    costs = c(gene = 5, rest = 1), class_weight = c(case = 2), seed = 1
  )
  expect_identical(fit$variables$block, c("gene", "always", "rest", "rest"))
  expect_identical(fit$oof$fold, folds)
  expect_identical(fit$chain$cost[fit$chain$block == "gene"], 5)
  expect_refusal(dvc_fit(status ~ ., patients, always = 0), "positions from 1 to 7; got '0'")
  expect_refusal(dvc_fit(status ~ ., patients, blocks = 1:7), "split(colnames(x), labels)")
  expect_refusal(dvc_fit(status ~ ., patients, cv = list(1:40)), "list(train, test)")
  expect_refusal(dvc_fit(status ~ ., patients, cv = folds[-1]), "each of the 80 rows")
})

test_that("an argument that no method knows is an error", {
  expect_refusal(dvc_fit(status ~ ., patients, blok_size = 2), "Did you mean block_size?")
  expect_refusal(dvc_fit(patients[1:3], patients$status, 2), "unnamed")
  expect_refusal(predict(patient_fit, patients, tpye = "prob"), "Unknown argument 'tpye'")
  expect_refusal(predict(patient_fit, patients, type = "response"), "'class', 'prob'")
  expect_refusal(avs_tree(patient_fit, alpha = 0.9), "Unknown argument 'alpha'")
  expect_refusal(plot(patient_fit, col = "red"), "Unknown argument 'col'")
})

test_that("progress is a message, and only on request", {
  expect_silent(dvc_fit(patients[1], patients$status, verbose = FALSE))
  shown <- capture_messages(dvc_fit(patients[1], patients$status, verbose = TRUE))
  expect_match(shown[length(shown)], "100%\n")
})

test_that("the defaults that R states are Python's", {
  functions <- c(
    vapply(model_kinds, function(kind) kind$class[1], ""),
    screen = "screen_features", stability = "dvc_stability", compare = "dvc_compare",
    select_by_cost = "select_by_cost"
  )
  for (name in names(functions)) {
    defaults <- run_python(name = name, c(
      "import inspect, dvcstat",
      "found = inspect.signature(getattr(dvcstat, name)).parameters.values()",
      "result = {p.name: p.default for p in found if p.default is not p.empty}"
    ))
    stated <- formals(functions[[name]])
    for (option in setdiff(intersect(names(stated), names(defaults)), "verbose")) {
      expect_equal(eval(stated[[option]]), unlist(defaults[[option]]), label = paste(name, option))
    }
  }
})
