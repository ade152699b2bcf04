//! Host memory that the GPU can reach, outside the allocator.
