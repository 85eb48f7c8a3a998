test_that("dvc_setup() reports the interpreter and how to mend it", {
  status <- dvc_setup()
  expect_true(all(status$ok))
  expect_output(print(status), reticulate::py_config()$python, fixed = TRUE)
  status$ok[status$package == "torch"] <- FALSE
  expect_output(print(status), "-m pip install \"torch>=")
})

test_that("the package and its core have one version", {
  version <- run_python("from dvcstat import __version__ as result")
  expect_identical(as.character(utils::packageVersion("dvcstat")), version)
})
