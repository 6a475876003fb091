// Stands in for NVIDIA's management library, with two GPUs. Each one's millijoules are in a file under NNDYNO_SYSFS.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kSuccess = 0, kNotSupported = 3, kNoPermission = 4, kInsufficientSize = 7 };

typedef struct {
  unsigned pid;
  unsigned long long usedGpuMemory;
  unsigned gpuInstanceId;
  unsigned computeInstanceId;
} ProcessInfo;

static int gpus[] = {0, 1};

int nvmlInit_v2(void) { return kSuccess; }
int nvmlDeviceGetCount_v2(unsigned* count) { return *count = 2, kSuccess; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, int** gpu) {
  const char* closed = getenv("NNDYNO_CLOSED_GPUS");  // their numbers
  if (closed != NULL && strchr(closed, '0' + (int)index) != NULL) return kNoPermission;
  return *gpu = &gpus[index], kSuccess;
}
int nvmlDeviceGetName(const int* gpu, char* name, unsigned size) {
  return snprintf(name, size, "Made-up GPU %d", *gpu), kSuccess;
}

int nvmlDeviceGetTotalEnergyConsumption(const int* gpu, unsigned long long* millijoules) {
  char text[4096];
  snprintf(text, sizeof text, "%s/class/powercap/gpu%d/energy_uj", getenv("NNDYNO_SYSFS"), *gpu);
  FILE* file = fopen(text, "r");
  if (file == NULL) return kNotSupported;
  if (fgets(text, sizeof text, file) != NULL) *millijoules = strtoull(text, NULL, 10);
  return fclose(file);
}

// A stranger is on both. The caller has 300 MB on the first, and an amount that is not available on the second.
int nvmlDeviceGetComputeRunningProcesses_v2(const int* gpu, unsigned* count, ProcessInfo* processes) {
  if (*count < 2) return *count = 2, kInsufficientSize;
  processes[0] = (ProcessInfo){(unsigned)getpid() + 1, 7000000000, 0, 0};
  processes[1] = (ProcessInfo){(unsigned)getpid(), *gpu == 0 ? 300000000 : ~0ULL, 0, 0};
  return *count = 2, kSuccess;
}

int nvmlDeviceGetGraphicsRunningProcesses_v2(const int* gpu, unsigned* count, ProcessInfo* processes) {
  return nvmlDeviceGetComputeRunningProcesses_v2(gpu, count, processes);
}
