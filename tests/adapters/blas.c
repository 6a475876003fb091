/* The two functions that conda-forge's llama.cpp takes from MKL. It asks only for row-major A times B transposed. */
void MKL_Set_Num_Threads(int count) { (void)count; } /* NOLINT(readability-identifier-naming) */

void cblas_sgemm(int layout, int turn_a, int turn_b, int rows, int columns, int depth, float alpha, const float* a,
                 int a_stride, const float* b, int b_stride, float beta, float* c, int c_stride) {
  if (layout != 101 || turn_a != 111 || turn_b != 112 || beta != 0) __builtin_trap();
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      float sum = 0;
      for (int i = 0; i < depth; ++i) sum += a[row * a_stride + i] * b[column * b_stride + i];
      c[row * c_stride + column] = alpha * sum;
    }
  }
}
