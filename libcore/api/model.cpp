#include <mutex>

#include "api/boundary.h"
#include "api/predictor.h"
#include "base/parallel/thread_pool.h"
#include "device/cpu/openmp_places.h"
#include "model/model_file.h"
#include "workdir/run_files.h"

namespace convoy::api {

struct Model::State {
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    on_own_thread([&] { predictor.reset(); });
  }

  /// A worker flushes denormals and sets OpenMP's thread count, which must not happen to the caller's thread.
  void on_own_thread(FunctionRef<void()> work) {
    pair.run([&](int member) {
      if (member == 1) work();
    });
  }

  template <typename Number, typename Inputs>
  std::vector<Number> predict(const Inputs& inputs) {
    std::vector<Number> predictions;
    with_public_errors([&] { on_own_thread([&] { predictions = predictor->predict<Number>(inputs); }); });
    return predictions;
  }

  ThreadPool pair{2, false};
  Description description;
  int64_t outputs = 0;
  std::unique_ptr<Predictor> predictor;
};

Model::Model(const std::filesystem::path& path, int threads) {
  with_public_errors([&] {
    if (threads < 0) throw convoy::Error("a model cannot run on fewer than 0 threads", "give 0 for all the cores");
    convoy::Model model = read_model(open_model(path));
    state_ = std::make_unique<State>();
    const Preprocessing& preprocessing = model.info.preprocessing;
    if (preprocessing.targets.kind == TargetKind::NextToken) {
      throw convoy::Error(path.string() + " predicts next tokens, which the library does not do",
                          "use `convoy eval`, or take the model to transformers with `convoy export-hf`");
    }
    state_->description =
        describe(preprocessing.input().form, preprocessing.targets,
                 !preprocessing.input().scaling.offset.empty() || !preprocessing.numbers.offset.empty());
    state_->outputs = element_count(preprocessing.output_shape());
    state_->on_own_thread([&] {
      static std::once_flag places_allowed;
      std::call_once(places_allowed, cpu::allow_all_openmp_places);
      unpin_thread();
      state_->predictor =
          std::make_unique<Predictor>(std::move(model), threads > 0 ? std::optional(threads) : std::nullopt);
    });
  });
}

Model::Model(Model&& other) noexcept = default;
Model& Model::operator=(Model&& other) noexcept = default;
Model::~Model() = default;

const Description& Model::description() const { return state_->description; }
int64_t Model::outputs() const { return state_->outputs; }

std::vector<float> Model::predict(std::span<const float> inputs) { return state_->predict<float>(inputs); }
std::vector<float> Model::predict(const Dataset& data) { return state_->predict<float>(data.state_->data); }

std::vector<double> Model::predict_float64(std::span<const double> inputs) { return state_->predict<double>(inputs); }
std::vector<double> Model::predict_float64(const Dataset& data) { return state_->predict<double>(data.state_->data); }

void Model::allow_any_scale() { state_->predictor->allow_any_scale(); }

}  // namespace convoy::api
