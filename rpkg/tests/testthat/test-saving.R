test_that("a model passes to Python and back through a file", {
  path <- withr::local_tempfile(fileext = ".dvc")
  dvc_save(mixture_tree, path)
  expected <- predict(mixture_tree, mixture$x, type = "prob")
  in_python <- run_python(path = path, X = mixture$x, c(
    "import dvcstat", "result = dvcstat.load(path).predict_proba(X)"
  ))
  expect_equal(in_python, unname(as.matrix(expected)))
  loaded <- dvc_load(path)
  expect_identical(loaded$subgroups, mixture_tree$subgroups)
  expect_identical(predict(loaded, mixture$x, type = "prob"), expected)
})

test_that("a model from Python's arrays predicts in R, whatever its labels are", {
  path <- withr::local_tempfile(fileext = ".dvc")
  ill <- patients$status == "case"
  for (kind in c("bool", "float", "int")) {
    run_python(path = path, X = as.matrix(patients[1]), y = as.array(ill), kind = kind, c(
      "import dvcstat",
      "result = dvcstat.save(dvcstat.DVCClassifier(cv=2).fit(X, y.astype(kind)), path)"
    ))
    fit <- dvc_load(path)
    expect_gt(mean(as.integer(predict(fit, patients[1])$.pred_class) == ill + 1), 0.8)
    expect_identical(as.integer(fit$oof$truth), ill[fit$oof$row] + 1L)
  }
})

test_that("damaged, foreign and newer models are refused", {
  predict_after <- function(...) predict(utils::modifyList(mixture_fit, list(...)), mixture$x)
  expect_refusal(predict_after(model = mixture_fit$model[1:500]), "truncated or damaged")
  expect_refusal(predict_after(format = 99L), "newer dvcstat")
  expect_refusal(dvc_load(withr::local_tempfile(lines = "text")), "not a dvcstat model")
  expect_refusal(dvc_load(tempfile()), "no file")
})
