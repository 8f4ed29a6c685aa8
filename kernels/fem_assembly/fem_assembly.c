// The gradients of the eight shape functions at Gauss point q. Returns the Jacobian's determinant.
static double gradients(int q, double corners[8][3], double gradient[8][3]) {
    double local[8][3], jacobian[3][3] = {{0}}, cofactor[3][3];
    for (int a = 0; a < 8; a++) {
        double shape[3];
        for (int d = 0; d < 3; d++)
            shape[d] = (a ^ q) >> d & 1 ? 0.21132486540518713 : 0.7886751345948129;
        for (int d = 0; d < 3; d++) {
            local[a][d] = (a >> d & 1 ? 1 : -1) * shape[(d + 1) % 3] * shape[(d + 2) % 3];
            for (int k = 0; k < 3; k++) jacobian[k][d] += corners[a][k] * local[a][d];
        }
    }
    for (int k = 0; k < 3; k++)
        for (int d = 0; d < 3; d++)
            cofactor[k][d] =
                jacobian[(k + 1) % 3][(d + 1) % 3] * jacobian[(k + 2) % 3][(d + 2) % 3] -
                jacobian[(k + 1) % 3][(d + 2) % 3] * jacobian[(k + 2) % 3][(d + 1) % 3];
    double volume = 0;
    for (int d = 0; d < 3; d++) volume += jacobian[0][d] * cofactor[0][d];
    double inverse = 1 / volume;
    for (int a = 0; a < 8; a++)
        for (int k = 0; k < 3; k++)
            gradient[a][k] =
                inverse * (cofactor[k][0] * local[a][0] + cofactor[k][1] * local[a][1] +
                           cofactor[k][2] * local[a][2]);
    return volume;
}

static int node_of(int n, int element, int a) {
    int x = element % n + (a & 1), y = element / n % n + (a >> 1 & 1),
        z = element / (n * n) + (a >> 2);
    return (z * (n + 1) + y) * (n + 1) + x;
}

// Where corner b lies among the 27 entries of corner a's row.
static int slot_of(int a, int b) {
    return 13 + (b & 1) - (a & 1) + 3 * ((b >> 1 & 1) - (a >> 1 & 1)) + 9 * ((b >> 2) - (a >> 2));
}

void fem_assembly(int n, const double* shift, const double* conductivity, double* matrix) {
    for (int element = 0; element < n * n * n; element++) {
        double corners[8][3], gradient[8][3], stiffness[8][8] = {{0}};
        int nodes[8];
        for (int a = 0; a < 8; a++) {
            nodes[a] = node_of(n, element, a);
            for (int k = 0; k < 3; k++) corners[a][k] = (a >> k & 1) + shift[3 * nodes[a] + k];
        }
        for (int q = 0; q < 8; q++) {
            double weight = conductivity[element] * gradients(q, corners, gradient) / 8;
            for (int a = 0; a < 8; a++)
                for (int b = 0; b < 8; b++)
                    for (int k = 0; k < 3; k++)
                        stiffness[a][b] += weight * gradient[a][k] * gradient[b][k];
        }
        for (int a = 0; a < 8; a++)
            for (int b = 0; b < 8; b++) matrix[27L * nodes[a] + slot_of(a, b)] += stiffness[a][b];
    }
}
