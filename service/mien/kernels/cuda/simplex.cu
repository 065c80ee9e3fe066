// The Nelder-Mead search. The block evaluates the objective together, and every thread then takes the same decision.

typedef float Point[AXES];

__device__ void beyond_centroid(const Point* simplex, int worst, float reach, float* point) {
    SHARE_OUT(axis, AXES) {
        float total = -simplex[worst][axis];
        for (int vertex = 0; vertex <= AXES; vertex++) total += simplex[vertex][axis];
        const float centroid = total / AXES;
        point[axis] = centroid + reach * (centroid - simplex[worst][axis]);
    }
    __syncthreads();
}

// Moves `vertex` a share of the way to `target`.
__device__ void move_towards(float* vertex, const float* target, float share) {
    SHARE_OUT(axis, AXES) vertex[axis] = (1 - share) * vertex[axis] + share * target[axis];
    __syncthreads();
}

// Moves the simplex in place, and returns its best vertex.
template <class Objective>
__device__ int nelder_mead(const Objective& objective, Point* simplex, int budget, float tolerance, int& evaluations) {
    __shared__ Point reflected, other;
    float values[AXES + 1];
    for (int vertex = 0; vertex <= AXES; vertex++) values[vertex] = objective(simplex[vertex]);
    evaluations = AXES + 1;
    while (true) {
        int best = 0, worst = 0;
        for (int vertex = 0; vertex <= AXES; vertex++) {
            if (values[vertex] < values[best]) best = vertex;
            if (values[vertex] > values[worst]) worst = vertex;
        }
        if (evaluations >= budget || !(values[worst] - values[best] > tolerance)) return best;
        float runner_up = values[best];
        for (int vertex = 0; vertex <= AXES; vertex++)
            if (vertex != worst) runner_up = fmaxf(runner_up, values[vertex]);

        beyond_centroid(simplex, worst, REFLECT, reflected);
        const float* accepted = reflected;
        float value = objective(reflected);
        evaluations++;
        if (!(values[best] <= value && value < runner_up)) {
            const bool expand = value < values[best];
            beyond_centroid(simplex, worst, expand ? EXPAND : value < values[worst] ? CONTRACT : -CONTRACT, other);
            const float other_value = objective(other);
            evaluations++;
            if (other_value < fminf(value, values[worst])) {
                accepted = other;
                value = other_value;
            } else if (!expand) {
                for (int vertex = 0; vertex <= AXES; vertex++) {
                    if (vertex == best) continue;
                    move_towards(simplex[vertex], simplex[best], SHRINK);
                    values[vertex] = objective(simplex[vertex]);
                }
                evaluations += AXES;
                continue;
            }
        }
        move_towards(simplex[worst], accepted, 1);
        values[worst] = value;
    }
}
