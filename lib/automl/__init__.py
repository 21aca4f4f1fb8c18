"""From a user's table to a saved model and its report: what the command and the estimators share."""
