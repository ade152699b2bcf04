// Numbers from a fixed seed. Call `seed_with` first.

uint seed;

void seed_with(uint index) {
    seed = index * 2654435761u;
}

// From 0 to 1, by a PCG hash.
float random() {
    seed = seed * 747796405u + 2891336453u;
    uint word = ((seed >> ((seed >> 28) + 4)) ^ seed) * 277803737u;
    return float((word ^ (word >> 22)) >> 8) / 16777216.0;
}

// Bell-shaped, from -1 to 1.
float scatter() {
    return (random() + random() + random()) / 1.5 - 1.0;
}
