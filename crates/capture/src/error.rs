//! Why a file cannot be read.

use super::table::MAX_FILE_BYTES;

/// Why a capture or a load file cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    /// It could not be read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// It is past the size limit.
    #[error("it is larger than {} GiB", MAX_FILE_BYTES >> 30)]
    TooLarge,
    /// It is of a kind that is not read. The text names the kind, and what to use instead.
    #[error("{0}")]
    Unsupported(&'static str),
    /// A line is wrong.
    #[error("line {line}: {problem}")]
    Line {
        /// From 1.
        line: u64,
        /// What is wrong, and in which column.
        problem: String,
    },
}

impl LoadError {
    pub(super) fn at(line: u64, problem: impl Into<String>) -> Self {
        let problem = problem.into();
        Self::Line { line, problem }
    }
}
