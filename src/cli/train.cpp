#include <algorithm>
#include <csignal>
#include <deque>
#include <filesystem>

#include "cli/commands.h"
#include "cli/data_set.h"
#include "cli/progress_bar.h"
#include "cli/session.h"
#include "formats/atomic_file.h"

namespace tenon::cli {
namespace {

using core::quote;
using core::require;
using std::int64_t;

/// The rows that have been trained on.
constexpr const char* kPositionProperty = "tenon.position";

volatile std::sig_atomic_t stop_signal = 0;

/// A second signal of the same kind ends the process at once.
void stop_on_signals() {
  struct sigaction action{};
  action.sa_handler = [](int number) { stop_signal = number; };
  action.sa_flags = SA_RESTART | SA_RESETHAND;
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
  // A write beyond the limit on files' sizes then fails as one to a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
}

/// So that a long run doesn't end in a file that can't be written, or overwrite one that it needs.
void check_targets(const Options& options) {
  const TrainOptions& train = options.train;
  require(!train.checkpoint.empty() || !train.export_file.empty(),
          "give --export or --checkpoint, or the result would be lost");
  require(train.checkpoint != train.export_file, "the checkpoint and the export need a file each");
  for (const std::string& file : {train.checkpoint, train.export_file}) {
    if (!file.empty()) const core::AtomicFile trial(file);
  }
  require(train.resume || !std::filesystem::exists(train.checkpoint),
          "{} exists: go on from it with --resume, or remove it", quote(train.checkpoint));
}

TrainingOptions training_options(const TrainOptions& train) {
  require(train.optimizer == Optimizer::Kind::kSgd || train.momentum == 0,
          "--momentum is for --optimizer sgd");
  const float rate = train.learning_rate.value_or(Optimizer().learning_rate);
  Optimizer optimizer = train.optimizer == Optimizer::Kind::kSgd ? Optimizer::sgd(rate, train.momentum)
                                                                 : Optimizer::adamw(rate);
  optimizer.weight_decay = train.weight_decay.value_or(optimizer.weight_decay);
  return {.loss = train.loss,
          .optimizer = optimizer,
          .trainable = train.trainable,
          .accumulation = train.accumulation,
          .max_gradient_norm = train.max_gradient_norm};
}

core::Pin<core::Trainer> start_trainer(core::Scope& scope, const Options& options) {
  core::FileBytes source(options.model);
  auto trainer = core::Trainer::open(scope, source, options.model, {}, options.train.seed);
  trainer->start(training_options(options.train));
  return trainer;
}

class Run {
 public:
  Run(core::Scope& scope, const Options& options)
      : scope_(scope),
        train_(options.train),
        trainer_(start_trainer(scope, options)),
        data_(options, trainer_->describe(), scope),
        batch_(std::min(train_.batch, data_.rows())) {
    if (train_.resume && std::filesystem::exists(train_.checkpoint)) resume();
    const core::Trainer::Status status = trainer_->status();
    Schedule schedule = status.progress.schedule;
    last_step_ = train_.steps.value_or(core::divide_up(data_.rows(), batch_ * train_.accumulation));
    schedule = {train_.schedule.value_or(schedule.kind), train_.warmup_steps.value_or(schedule.warmup_steps),
                std::max<int64_t>(last_step_, 1)};
    trainer_->set_learning_rate(train_.learning_rate.value_or(status.progress.peak_rate), schedule);
    seed_ = status.progress.seed;
    report_.first_step = report_.last_step = status.steps;
    if (options.profile) profile_ = trainer_->new_profile();
  }

  TrainReport finish() && {
    stop_on_signals();
    take_steps();
    report_.signal = report_.last_step < last_step_ ? stop_signal : 0;
    if (!train_.checkpoint.empty() || report_.signal != 0) save();
    if (report_.signal == 0 && !train_.export_file.empty())
      trainer_->export_model(report_.export_file = train_.export_file);

    report_.losses.assign(losses_.begin(), losses_.end());
    std::ranges::sort(milliseconds_);
    report_.step_milliseconds = milliseconds_.empty() ? 0 : milliseconds_[milliseconds_.size() / 2];
    report_.parameters = trainer_->describe().parameters;
    report_.peak_bytes = scope_.account()->peak_bytes();
    report_.profile =
        totals_by_operator(profile_, std::max<int64_t>(report_.last_step - report_.first_step, 1));
    return std::move(report_);
  }

 private:
  void resume() {
    const auto checkpoint = core::Checkpoint::load(scope_, train_.checkpoint);
    trainer_->restore(*checkpoint, /*only_parameters=*/false);
    const int64_t batches = trainer_->status().progress.batches;
    position_ = checkpoint->with_content([&](const core::CheckpointContent& content) {
      const auto found = content.properties.find(kPositionProperty);
      const auto* const rows =
          found != content.properties.end() ? std::get_if<int64_t>(&found->second) : nullptr;
      return rows != nullptr && *rows >= 0 && *rows < int64_t{1} << 62
                 ? *rows
                 : core::checked_multiply(batches, batch_);
    });
    core::close(checkpoint->handle());
  }

  float take_step() {
    double total = 0;
    for (int part = 0; part < train_.accumulation; ++part, position_ += batch_) {
      const auto scope = scope_.new_child({.name = "batch"});
      total += trainer_->step(data_.batch(*scope, seed_, position_, batch_), profile_);
      core::close(scope->handle());
    }
    return static_cast<float>(total / train_.accumulation);
  }

  void take_steps() {
    constexpr std::size_t kMostReported = 1000;
    ProgressBar bar(report_.first_step, last_step_);
    while (report_.last_step < last_step_ && stop_signal == 0) {
      const Clock::time_point start = Clock::now();
      try {
        losses_.push_back(take_step());
      } catch (const Error& error) {
        core::rethrow_within(error, core::text("step {}", report_.last_step + 1));
      }
      milliseconds_.push_back(milliseconds(Clock::now() - start));
      if (losses_.size() > kMostReported) {
        losses_.pop_front();
        milliseconds_.pop_front();
      }
      bar.show(++report_.last_step, losses_.back());
      if (train_.checkpoint_every > 0 && report_.last_step % train_.checkpoint_every == 0 &&
          report_.last_step < last_step_)
        save();
    }
  }

  void save() {
    report_.checkpoint = train_.checkpoint.empty() ? train_.export_file + ".checkpoint" : train_.checkpoint;
    trainer_->save(report_.checkpoint, {{kPositionProperty, position_}});
  }

  core::Scope& scope_;
  const TrainOptions& train_;
  core::Pin<core::Trainer> trainer_;
  DataSet data_;
  int64_t batch_;
  int64_t last_step_ = 0;
  int64_t seed_ = 0;
  int64_t position_ = 0;
  std::deque<float> losses_;
  std::deque<double> milliseconds_;
  std::vector<StepProfile> profile_;
  TrainReport report_;
};

}  // namespace

TrainReport train(const Options& options) {
  check_targets(options);
  const Root root(options);
  return Run(*root.scope, options).finish();
}

}  // namespace tenon::cli
