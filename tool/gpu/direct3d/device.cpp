#include "gpu/direct3d/device.h"

#include <sstream>

namespace pave::tool::direct3d {
namespace {

std::string to_text(HRESULT result) {
  std::ostringstream text;
  text << "HRESULT 0x" << std::hex << static_cast<uint32_t>(result);
  if (result == DXGI_ERROR_DEVICE_REMOVED) text << ": the device has been removed";
  if (result == E_OUTOFMEMORY) text << ": out of memory";
  return text.str();
}

Com<ID3D12Debug> debug_layer() {
  Com<ID3D12Debug> layer;
  return SUCCEEDED(D3D12GetDebugInterface(IID_PPV_ARGS(layer.out()))) ? layer : Com<ID3D12Debug>();
}

std::vector<Adapter> candidates(std::optional<uint32_t> index) {
  std::vector<Adapter> adapters = list_adapters();
  if (!index) return adapters;
  if (*index < adapters.size()) return {adapters[*index]};
  std::ostringstream message;
  message << "there is no device " << *index << ". The devices are:";
  for (const Adapter& adapter : adapters) message << "\n  " << adapter.index << ": " << adapter.name();
  throw std::runtime_error(message.str());
}

/// Warnings are left out: they are advice on speed, such as to give each render target a clear value.
Com<ID3D12InfoQueue> collect_errors(ID3D12Device* device) {
  Com<ID3D12InfoQueue> messages = query<ID3D12InfoQueue>(device);
  if (!messages) throw std::runtime_error("the device has no queue of debug messages");
  D3D12_MESSAGE_SEVERITY severities[] = {D3D12_MESSAGE_SEVERITY_CORRUPTION, D3D12_MESSAGE_SEVERITY_ERROR};
  D3D12_INFO_QUEUE_FILTER filter{.AllowList = {.NumSeverities = 2, .pSeverityList = severities}};
  check(messages->PushStorageFilter(&filter), "PushStorageFilter");
  messages->ClearStoredMessages();
  return messages;
}

}  // namespace

void check(HRESULT result, const char* function) {
  if (FAILED(result)) throw std::runtime_error(function + (" failed with " + to_text(result)));
}

Device::Device(const DeviceOptions& options) {
  if (options.validate) {
    const Com<ID3D12Debug> layer = debug_layer();
    if (!layer) throw std::runtime_error("Direct3D's debug layer is not installed; only Windows has one");
    layer->EnableDebugLayer();
  }
  HRESULT created = DXGI_ERROR_NOT_FOUND;
  for (const Adapter& adapter : candidates(options.index)) {
    adapter_ = adapter;
    created = D3D12CreateDevice(adapter.handle.get(), D3D_FEATURE_LEVEL_11_0, IID_PPV_ARGS(device_.out()));
    if (SUCCEEDED(created)) break;
  }
  if (FAILED(created)) {
    throw std::runtime_error(
        "no Direct3D 12 device was found (" + to_text(created) +
        "): install your GPU's driver. vkd3d and vkd3d-proton run on a Vulkan one, which "
        "VK_DRIVER_FILES can name");
  }
  if (options.validate) messages_ = collect_errors(device_.get());

  const D3D12_COMMAND_QUEUE_DESC queue{D3D12_COMMAND_LIST_TYPE_DIRECT};
  check(device_->CreateCommandQueue(&queue, IID_PPV_ARGS(queue_.out())), "CreateCommandQueue");

  desc_.device = device_.get();
  desc_.adapter = adapter_.handle.get();
  if (!desc_.adapter) desc_.memory = {options.memory_mib * 1_MiB, options.memory_mib * 1_MiB};
}

bool Device::can_validate() { return static_cast<bool>(debug_layer()); }

std::string Device::faults() const {
  std::string lines;
  for (uint64_t i = 0; messages_ && i < messages_->GetNumStoredMessages(); ++i) {
    // The text follows the struct.
    SIZE_T size = 0;
    check(messages_->GetMessage(i, nullptr, &size), "GetMessage");
    std::vector<D3D12_MESSAGE> message(size / sizeof(D3D12_MESSAGE) + 1);
    check(messages_->GetMessage(i, message.data(), &size), "GetMessage");
    lines.append(message[0].pDescription).append("\n");
  }
  return lines;
}

}  // namespace pave::tool::direct3d
