//! What the process and its threads use.
