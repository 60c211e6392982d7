// Renders a deferred frame whose targets share memory, through two resizes, and again with nothing shared.
// Every pixel of every frame must be the same.

#include <fmt/core.h>

#include <unordered_set>
#include <vector>

#include "blur.comp.h"
#include "cover.vert.h"
#include "culling.comp.h"
#include "gpu/example.h"
#include "lighting.frag.h"
#include "occlusion.comp.h"
#include "plates.vert.h"
#include "resample.frag.h"
#include "shadow.vert.h"
#include "surface.frag.h"
#include "temporal.frag.h"
#include "text.h"
#include "tone.frag.h"
#include "upsample.comp.h"

using namespace pave::tool::graph;
using pave::tool::bytes_text;
using pave::tool::expect;
using Pixels = std::vector<uint32_t>;

constexpr Size windows[] = {{640, 368}, {480, 272}, {704, 400}};
constexpr uint32_t frames_per_window = 3;
constexpr uint32_t plate_count = 100;

// clang-format off
enum : uint32_t { shadow_map, albedo, normals, emission, depth, noisy_ao, ao, lights, lit, history, blended,
                  down_2, down_4, down_8, down_16, up_8, up_4, up_2, screen };

static Graph deferred_frame() {
  using enum Format;
  return {
      .resources = {{"shadow map", d32f, 1, Size{512, 512}},
                    {"albedo", rgba8}, {"normals", rgba16f}, {"emission", rgba8}, {"depth", d32f},
                    {"noisy AO", r32f, 2}, {"AO", r32f, 2}, {"light lists", words, 8}, {"lit", rgba16f},
                    {.name = "history", .format = rgba16f, .persistent = true}, {"blended", rgba16f},
                    {"down 2", rgba16f, 2}, {"down 4", rgba16f, 4}, {"down 8", rgba16f, 8},
                    {"down 16", rgba16f, 16}, {"up 8", rgba16f, 8}, {"up 4", rgba16f, 4},
                    {"up 2", rgba16f, 2}, {"screen", rgba8}},
      .passes = {
          // What it runs                        reads               and writes
          {draw(plates_shader, &surface_shader, plate_count), {},    {albedo, normals, emission, depth}},
          {dispatch(occlusion_shader),           {depth, normals},   {noisy_ao}},
          {dispatch(blur_shader),                {noisy_ao, depth},  {ao}},
          {draw(shadow_shader, nullptr, plate_count), {},            {shadow_map}},
          {dispatch(culling_shader),             {depth},            {lights}},
          {draw(cover_shader, &lighting_shader), {albedo, normals, emission, depth, shadow_map, ao, lights},
                                                                     {lit}},
          {draw(cover_shader, &temporal_shader), {lit, history},     {blended}},
          {draw(cover_shader, &resample_shader), {blended},          {history}},
          {draw(cover_shader, &resample_shader), {blended},          {down_2}},
          {draw(cover_shader, &resample_shader), {down_2},           {down_4}},
          {draw(cover_shader, &resample_shader), {down_4},           {down_8}},
          {draw(cover_shader, &resample_shader), {down_8},           {down_16}},
          {dispatch(upsample_shader),            {down_16, down_8},  {up_8}},
          {dispatch(upsample_shader),            {up_8, down_4},     {up_4}},
          {dispatch(upsample_shader),            {up_4, down_2},     {up_2}},
          {draw(cover_shader, &tone_shader),     {blended, up_2},    {screen}},
          {copy,                                 {screen},           {}}}};
}
// clang-format on

/// All that Pave needs to know of the frame: each resource, and when and how it is first and last used.
template <class Transient, class Renderer>
static std::vector<Transient> declaration(const Graph& graph, const Renderer& renderer, Size window) {
  std::vector<Transient> transients;
  for (uint32_t i = 0; i < graph.resources.size(); ++i) {
    const std::vector<Use> uses = graph.uses(i);
    Transient transient{.info = renderer.info(i, window),
                        .passes = {uses.front().pass, uses.back().pass},
                        .first_use = renderer.use(uses.front().role),
                        .last_use = renderer.use(uses.back().role),
                        .persistent = graph.resources[i].persistent,
                        .name = graph.resources[i].name};
    if constexpr (requires { transient.layout; }) transient.layout = renderer.layout(uses.front().role);
    if constexpr (requires { transient.clear_value; }) transient.clear_value = renderer.clear_value(i);
    transients.push_back(transient);
  }
  return transients;
}

template <class Harness, class Renderer>
static std::vector<Pixels> render(const Harness& harness, const Graph& graph, Renderer& renderer,
                                  bool sharing) {
  auto gpu = Harness::Allocator::create(harness.allocator_desc()).value();
  auto set = gpu.create_transient_set().value();

  std::vector<Pixels> images(std::size(windows) * frames_per_window);
  std::vector<typename Harness::Transfer> tickets;
  typename Harness::FrameLoop frames(harness);
  for (uint32_t frame = 0; frame < images.size(); ++frame) {
    auto cmd = frames.begin();
    // Declare every frame. Only a change costs anything, and even a resize does not wait for the GPU.
    const Size window = windows[frame / frames_per_window];
    const auto transients = declaration<typename Harness::Api::Transient>(graph, renderer, window);
    const bool changed = set.declare(transients, {.sharing = sharing}).value();
    expect(changed == (frame % frames_per_window == 0), "only a resize changes the set");
    if (changed) {
      renderer.attach(set, window);
      const pave::AliasStatistics memory = set.statistics();
      fmt::print("  {} x {}, sharing {:<4} {:>9} for {:>9} of resources, {:>9} held\n", window.width,
                 window.height, sharing ? "on:" : "off:", bytes_text(memory.live_bytes),
                 bytes_text(memory.unshared_bytes), bytes_text(memory.held_bytes));
      expect(!sharing || memory.live_bytes < memory.unshared_bytes, "sharing saves memory");
    }

    const bool has_history = !(changed && set.is_new(history));
    for (uint32_t pass = 0; pass < graph.passes.size(); ++pass) {
      set.activate(cmd, pass).value();  // hands memory on to the resources that begin here
      renderer.record(cmd, pass, static_cast<float>(frame) / 4, has_history);
    }
    images[frame].resize(size_t{window.width} * window.height);
    const auto bytes = std::as_writable_bytes(std::span(images[frame]));
    tickets.push_back(gpu.readback(cmd, renderer.copy_source(screen), bytes).value());
    frames.submit(gpu.advance(frames.point()).value());
  }
  frames.wait(frames.point());
  for (auto& ticket : tickets) expect(ticket.poll().value(), "a readback is ready after its frame");
  return images;
}

template <class Harness>
static void example(const Harness& harness) {
  const Graph graph = deferred_frame();
  for (const Barriers barriers : Harness::GraphRenderer::barrier_kinds(harness)) {
    fmt::print("{} passes and {} resources, with {} barriers\n", graph.passes.size(), graph.resources.size(),
               name_of(barriers));
    typename Harness::GraphRenderer renderer(harness, graph, barriers);
    const std::vector<Pixels> shared = render(harness, graph, renderer, true);
    const std::vector<Pixels> apart = render(harness, graph, renderer, false);
    for (size_t frame = 0; frame < apart.size(); ++frame) {
      const Pixels& image = apart[frame];
      expect(shared[frame] == image, "sharing changes no pixel");
      expect(frame == 0 || image != apart[frame - 1], "each frame differs from the one before");
      std::unordered_set<uint32_t> colours;
      for (size_t i = 0; i < image.size(); i += 61) colours.insert(image[i]);
      expect(colours.size() > 500, "the image is not blank");
    }
    fmt::print("  All {} frames are identical with sharing on and off.\n", apart.size());
  }
}

int main(int argc, char** argv) {
  return pave::tool::run_example(argc, argv, [](const auto& harness) { example(harness); });
}
