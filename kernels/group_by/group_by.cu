// Filters a table of sales by day and sums them by shop. Every field is below 10,000. The table is
// stored as rows or as columns, and the query needs five of its eight fields.

struct Sale {
    int day, shop, quantity, price, discount, customer, product, clerk;
};

struct Total {
    unsigned long long count, quantity, gross, net;
};

__global__ void clear(int groups, unsigned long long* totals) {
    int e = blockIdx.x * blockDim.x + threadIdx.x;
    if (e < 4 * groups) totals[e] = 0;
}

__device__ void add_sale(Total* total, int quantity, int price, int discount) {
    unsigned long long gross = (unsigned long long)quantity * price;
    atomicAdd(&total->count, 1ull);
    atomicAdd(&total->quantity, (unsigned long long)quantity);
    atomicAdd(&total->gross, gross);
    atomicAdd(&total->net, gross * (10000 - discount) / 10000);
}

__global__ void rows(int n, int groups, int last_day, const Sale* table, Total* totals) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    Sale sale = table[i];
    if (sale.day < last_day && sale.quantity >= 500)
        add_sale(&totals[sale.shop % groups], sale.quantity, sale.price, sale.discount);
}

__global__ void columns(size_t n, int groups, int last_day, const int* __restrict__ table,
                        Total* totals) {
    const int *day = table, *shop = table + n, *quantity = table + 2 * n;
    const int *price = table + 3 * n, *discount = table + 4 * n;
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        if (day[i] < last_day && quantity[i] >= 500)
            add_sale(&totals[shop[i] % groups], quantity[i], price[i], discount[i]);
}
