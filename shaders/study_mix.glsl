// Integer work that the CPU can repeat to the same bit. Mirrored in src/studies/lab.rs.
#define MIX(value) value = value * 0x2c1b3c6du + 0x9e3779b9u; value ^= value >> 15
