// The same kernels, driven from C++ on an NVIDIA GPU. It prints the same CSV as
// `babelstream -s 33554432 -n 100 --csv [--float]`. From the repository's root:
//
//   nvcc -O3 -std=c++17 -arch=native -Ihip-rt-toolkit/include examples/babelstream/baseline.cu -o baseline
#include "../kernels/babelstream.hip"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

constexpr size_t n = 1 << 25;
constexpr unsigned rounds = 100, block = 1024, grid = n / block;

void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    exit(1);
}

template <class T> T* filled(T value) {
    T* array;
    check(cudaMalloc(&array, n * sizeof(T)));
    check(cudaMemcpy(array, std::vector<T>(n, value).data(), n * sizeof(T), cudaMemcpyHostToDevice));
    return array;
}

template <class T> int benchmark() {
    T *a = filled<T>(0.1), *b = filled<T>(0.2), *c = filled<T>(0), *sums, dot = 0;
    const unsigned blocks = grid * sizeof(T) / 16;
    check(cudaMallocHost(&sums, blocks * sizeof(T)));

    const char* names[] = {"Copy", "Mul", "Add", "Triad", "Dot"};
    const int arrays_moved[] = {2, 2, 3, 3, 2};
    std::vector<double> seconds[5];
    for (unsigned round = 0; round < rounds; round++) {
        for (int k = 0; k < 5; k++) {
            const auto start = std::chrono::steady_clock::now();
            switch (k) {
            case 0: stream::copy<<<grid, block>>>(a, c, n); break;
            case 1: stream::mul<<<grid, block>>>(b, c, n); break;
            case 2: stream::add<<<grid, block>>>(a, b, c, n); break;
            case 3: stream::triad<<<grid, block>>>(a, b, c, n); break;
            case 4: stream::dot<<<blocks, dot_block>>>(a, b, sums, n); break;
            }
            check(cudaGetLastError());
            check(cudaDeviceSynchronize());
            if (k == 4) dot = std::accumulate(sums, sums + blocks, T(0));
            const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
            if (round > 0) seconds[k].push_back(elapsed.count());
        }
    }

    puts("function,num_times,n_elements,sizeof,max_MB_per_sec,min_runtime,max_runtime,avg_runtime");
    for (int k = 0; k < 5; k++) {
        const auto [min, max] = std::minmax_element(seconds[k].begin(), seconds[k].end());
        const double mean = std::accumulate(seconds[k].begin(), seconds[k].end(), 0.0) / seconds[k].size();
        const double rate = 1e-6 * arrays_moved[k] * sizeof(T) * n / *min;
        printf("%s,%u,%zu,%zu,%f,%.9f,%.9f,%.9f\n", names[k], rounds, n, sizeof(T), rate, *min, *max, mean);
    }
    // Each round multiplies a and b by 0.96.
    const double expected = 0.1 * 0.04 * std::pow(0.96, 2 * rounds - 1) * n;
    return std::abs(dot / expected - 1) < 1e-3 ? 0 : 1;
}

int main(int count, char** words) {
    return count > 1 && std::string(words[1]) == "--float" ? benchmark<float>() : benchmark<double>();
}
