#include "agent/profile/readers/report_data.h"

#include <nlohmann/json.hpp>

namespace belay::profile {
namespace {

// As a tree of JSON values, the rows would take several times the memory, and a cut would lose them all.
class ReportCollector final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit ReportCollector(ReportData& data) : data_(data) {}

  bool number_unsigned(number_unsigned_t value) override {
    if (into_ != nullptr) into_->numbers.push_back(value);
    return true;
  }
  bool string(string_t& value) override {
    if (into_ != nullptr) into_->texts.push_back(value);
    return true;
  }
  bool key(string_t& name) override {
    if (depth_ == 1) member_ = name;
    into_ = depth_ == 1 ? &data_.members[name] : nullptr;
    if (depth_ == kItemDepth && member_ == "events") into_ = &data_.events.back()[name];
    return true;
  }
  bool start_object(size_t /*size*/) override {
    into_ = nullptr;
    if (++depth_ == kItemDepth && member_ == "events") data_.events.emplace_back();
    return true;
  }
  bool start_array(size_t /*size*/) override {
    if (++depth_ == kItemDepth && member_ == "labelSets") into_ = &data_.label_sets.emplace_back();
    return true;
  }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    --depth_;
    into_ = nullptr;
    return true;
  }
  // The last number may have lost digits.
  bool parse_error(size_t /*at*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*why*/) override {
    if (into_ != nullptr && !into_->numbers.empty()) into_->numbers.pop_back();
    return false;
  }

  // No list that is read has these, and one that did would be out of step from there on.
  bool null() override { return end_list(); }
  bool boolean(bool /*value*/) override { return end_list(); }
  bool number_integer(number_integer_t /*value*/) override { return end_list(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return end_list(); }
  bool binary(binary_t& /*value*/) override { return end_list(); }

 private:
  static constexpr size_t kItemDepth = 3;  // Within an item of a member's array.

  bool end_list() {
    into_ = nullptr;
    return true;
  }

  ReportData& data_;
  size_t depth_ = 0;
  std::string member_;
  ReportData::Values* into_ = nullptr;
};

}  // namespace

ReportData::ReportData(std::string_view json) {
  ReportCollector collector(*this);
  whole = nlohmann::json::sax_parse(json.begin(), json.end(), &collector);
}

}  // namespace belay::profile
