//! Round trips, files as people save them, and damaged files.
