"""Why a model predicts what it does: contributions, importance, effects and interactions."""
