test_that("one seed gives rpart's cp table and predictions", {
  tree <- withr::with_seed(1, regression_tree(Ozone ~ ., airquality))
  peer <- withr::with_seed(1, rpart::rpart(Ozone ~ ., airquality))
  expect_equal(as.matrix(tree$cptable), peer$cptable, ignore_attr = TRUE)
  expect_equal(tree$variable_importance, peer$variable.importance)
  expect_equal(
    augment(prune(tree, 0.05), airquality)$.pred, unname(predict(prune(peer, 0.05), airquality))
  )
  withr::with_pdf(NULL, expect_silent(plot(tree)))
  expect_identical(glance(tree)$n, 116L)
  expect_output(print(summary(tree)), "Root node error.*denotes terminal node")
})

test_that("each rule is R code that selects exactly its leaf's rows", {
  x <- patients
  names(x)[2:3] <- c("function", "a\\b and c")
  x$site[x$site %in% "south"] <- "it's or [not]"
  tree <- regression_tree(x, sin(1:80), minsplit = 6, cp = 0, xval = 0)
  nodes <- predict(tree, x, type = "node")$.node
  expect_gt(nrow(tree$rules), 10)
  for (k in seq_len(nrow(tree$rules))) {
    selected <- eval(str2lang(tree$rules$rule[k]), x)
    expect_identical(which(selected), which(nodes == tree$rules$node[k]))
  }
})

test_that("costs steer the splits as in rpart", {
  tree <- regression_tree(mpg ~ wt + hp, mtcars, cost = c(hp = 1, wt = 9), xval = 0)
  peer <- rpart::rpart(mpg ~ wt + hp, mtcars, cost = c(9, 1), xval = 0)
  expect_identical(as.character(tree$frame$var), peer$frame$var)
})

test_that("a factor is not a response", {
  expect_refusal(regression_tree(status ~ ., patients), "y must hold numbers")
})
