//! The skill planner and the tier classifier.
