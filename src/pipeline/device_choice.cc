#include "pipeline/device_choice.h"

#include "base/cpu.h"
#include "base/fail.h"
#include "base/text.h"
#include "gpu/devices.h"

namespace tiepoint {
namespace {

DeviceInfo CpuInfo() {
  return {{}, "cpu", fmt::format("{} cores, {}", AvailableCores(), Name(BestInstructionSet()))};
}

}  // namespace

std::optional<Device> ParseDevice(std::string_view text) {
  if (text == "auto") return std::nullopt;
  if (text == "cpu") return Device{Backend::kCpu};
  if (text == "cuda") return Device{Backend::kCuda};
  const std::optional<int> index =
      text.starts_with("cuda:") ? ParseNumber<int>(text.substr(5)) : std::nullopt;
  if (!index || *index < 0) {
    Fail<OptionError>("device is \"{}\", but must be auto, cpu, cuda or cuda:N", text);
  }
  return Device{Backend::kCuda, *index};
}

DeviceList ListDevices() {
  const gpu::CudaSurvey survey = gpu::SurveyCudaDevices();
  DeviceList list{{CpuInfo()}, survey.why_none};
  for (const gpu::CudaDevice& cuda : survey.devices) {
    list.devices.push_back({{Backend::kCuda, cuda.index},
                            fmt::format("cuda:{}", cuda.index),
                            fmt::format("{}, {} MiB, compute capability {}.{}", cuda.name,
                                        cuda.memory_bytes >> 20, cuda.major, cuda.minor)});
  }
  return list;
}

OpenedDevice OpenDevice(std::optional<Device> wish) {
  if (wish && wish->backend == Backend::kCpu) return {CpuInfo(), {}};
  DeviceList list = ListDevices();
  for (const DeviceInfo& info : list.devices) {
    if (info.device.backend != Backend::kCuda || (wish && wish->index != info.device.index))
      continue;
    try {
      gpu::OpenCudaDevice(info.device.index);
      return {info, {}};
    } catch (const Error& error) {
      list.why_no_gpu = error.what();
    }
  }
  if (!wish) return {CpuInfo(), list.why_no_gpu};
  Fail("cannot use cuda:{}: {}", wish->index,
       list.why_no_gpu.empty() ? "there is no such GPU" : list.why_no_gpu);
}

}  // namespace tiepoint
