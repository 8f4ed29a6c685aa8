void relax_edges(int n, int edges, int unreached, const int* sources, const int* targets,
                 const int* weights, const int* distance, int* next) {
    for (int node = 0; node < n; node++) next[node] = distance[node];
    for (int e = 0; e < edges; e++) {
        int from = distance[sources[e]];
        if (from < unreached && from + weights[e] < next[targets[e]])
            next[targets[e]] = from + weights[e];
    }
}
