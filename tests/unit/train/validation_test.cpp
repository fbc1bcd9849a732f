#include "eval/evaluator.h"
#include "train/training.h"

namespace convoy {
namespace {

class Validation : public Training {
 protected:
  Validation() {
    options.model.network = "linear";
    options.steps = 4;  // within the first epoch
  }

  void use_data(const Schema& schema, int64_t val_samples) {
    const std::string name = fmt::format("{}-outputs", schema.targets.outputs());
    options.data = {write_data(name + "-train", schema, 101)};
    options.val = {write_data(name + "-val", schema, val_samples)};
  }

  std::vector<int64_t> messages_of_run(int size, const std::string& val_every) {
    options.val_every = val_every;
    const TrainOptions completed = options_for({size, 1, 2});
    return messages_on_ranks(size, [&](Communicator& ranks) { train_model(completed, "# a test\n", ranks); });
  }

  /// The most messages that any rank sends and receives in a milestone that validates.
  int64_t messages_of_milestone(int size) {
    const std::vector<int64_t> with_three = messages_of_run(size, "1steps");
    const std::vector<int64_t> with_two = messages_of_run(size, "2steps");
    int64_t most = 0;
    for (int rank = 0; rank < size; ++rank) most = std::max(most, with_three[rank] - with_two[rank]);
    return most;
  }
};

// A call of one of MPI's own collectives counts as log2(ranks) messages.
TEST_F(Validation, TheMessagesOfAMilestoneGrowWithTheLogarithmOfTheRanks) {
  options.steps = 3;
  for (const Schema& schema : {class_schema({4}, 3), class_schema({4}, 100), number_schema({4}, 1)}) {
    use_data(schema, 300);
    const int64_t on_8 = messages_of_milestone(8);
    const int64_t on_32 = messages_of_milestone(32);
    const int64_t on_128 = messages_of_milestone(128);
    SCOPED_TRACE(fmt::format("{} outputs: {}, {} and {} messages", schema.targets.outputs(), on_8, on_32, on_128));
    EXPECT_GT(on_8, 0);
    EXPECT_LE(on_8, 3 * 25);
    EXPECT_LE(3 * on_32, 5 * on_8);
    EXPECT_LE(3 * on_128, 7 * on_8);
  }
}

TEST_F(Validation, AucIsComputedForFewClassesOrIfItIsMonitored) {
  use_data(class_schema({4}, kMostClassesOfCheapAuc), 70);
  EXPECT_TRUE(train({}).report["val"]["auc"].is_number());

  use_data(class_schema({4}, kMostClassesOfCheapAuc + 1), 70);
  const nlohmann::json cheap = train({2, 2}).report["val"];
  options.monitor = Score::Auc;
  nlohmann::json all = train({2, 2}).report["val"];
  EXPECT_TRUE(std::exchange(all["auc"], nullptr).is_number());
  for (nlohmann::json& scores : all["per_class"]) EXPECT_TRUE(std::exchange(scores["auc"], nullptr).is_number());
  EXPECT_EQ(cheap, all);
}

}  // namespace
}  // namespace convoy
