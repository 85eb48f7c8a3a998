# How each Python estimator appears in R.
#
# class        Starts with the name of the function that fits it.
# fields       What it carries as plain data, the main table first. Each is the path of an attribute
#              or method, whose last part names the element, or a function of the model.
# predictions  Its types of prediction beyond class and probability.
# columns      Paths to the positions of the columns that it may read later, if those are not all.

tree_fields <- c("frame_", "splits_", "cptable_", "variable_importance_")
rotation_fields <- c(
  components = function(state) component_table(state),
  report = function(state) rotation_report(state)
)
adaptive_predictions <- c(length = "predict_length", cost = "predict_cost")

model_kinds <- list(
  DVCClassifier = list(
    class = c("dvc_fit", "dvcstat_classifier"),
    fields = c("chain_", "variables_", "oof_", "length_", "cv_error_", report = "summary"),
    columns = c("validation_.columns", "model_.columns")
  ),
  AVSClassifier = list(
    class = c("avs_tree", "dvcstat_adaptive", "dvcstat_classifier"),
    fields = c(
      "subgroups_", "savings_", "frontier_", "nu_", paste0("tree_.", tree_fields),
      report = "summary"
    ),
    predictions = c(subgroup = "apply", adaptive_predictions)
  ),
  SequentialClassifier = list(
    class = c("sequential_rule", "dvcstat_adaptive", "dvcstat_classifier"),
    fields = c("stops_", "savings_", "frontier_", "threshold_", report = "summary"),
    predictions = adaptive_predictions
  ),
  RegressionTree = list(
    class = "regression_tree",
    fields = c("rules", tree_fields, report = "__str__"),
    columns = "used_columns_"
  ),
  Screener = list(
    class = "screener",
    fields = c("table_", "support_", report = function(state) screener_report(state))
  ),
  PowerPCA = list(
    class = c("power_pca", "dvcstat_rotation"),
    fields = c(rotation_fields, powers = function(state) power_table(state))
  ),
  SpanRotation = list(class = c("span_rotation", "dvcstat_rotation"), fields = rotation_fields),
  BayesianMLPClassifier = list(
    class = c("bayesian_mlp", "dvcstat_bayesian", "dvcstat_classifier"),
    fields = c("relevance_", "diagnostics_", "acceptance_rate_", report = "summary")
  ),
  DiffusionTreeClassifier = list(
    class = c("diffusion_tree", "dvcstat_bayesian", "dvcstat_classifier"),
    fields = c("cases_", "variances_", "diagnostics_", "r_", report = "summary")
  ),
  NealZhangClassifier = list(
    class = c("neal_zhang", "dvcstat_bayesian", "dvcstat_classifier"),
    fields = c("members_", "variables_", "diagnostics_", report = "summary")
  )
)
