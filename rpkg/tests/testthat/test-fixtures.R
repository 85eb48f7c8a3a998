paths <- list.files(test_path("fixtures"), "[.]rds$", recursive = TRUE, full.names = TRUE)

test_that("every kind of model has a saved example", {
  kinds <- vapply(model_kinds, function(kind) kind$class[1], "")
  expect_setequal(unique(basename(paths)), paste0(kinds, ".rds"))
})

for (path in paths) {
  test_that(paste(path, "predicts as it did when it was saved"), {
    fixture <- readRDS(path)
    model <- fixture$arguments[[1]]
    expect_equal(do.call(predict, fixture$arguments), fixture$expected, tolerance = 1e-6)
    expect_output(print(model))
    expect_s3_class(as.data.frame(model), "data.frame")
    if (inherits(model, "dvc_fit")) {
      expect_identical(sum(avs_tree(model)$subgroups$n), 60L)
    }
  })
}
