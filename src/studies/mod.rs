//! Studies of classic CPU and GPU puzzles, one file a study.
