#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <memory>
#include <span>

#include "agent/bridge/services.h"
#include "agent/plumbing/text.h"

namespace belay::bridge {
namespace {

constexpr size_t kLongestBodyKept = size_t{64} << 10;

// Only what libcurl 7.29 has, which came with glibc 2.17.
struct Libcurl {
  decltype(&curl_easy_init) create = BELAY_LOOK_UP(curl_easy_init);
  decltype(&curl_easy_cleanup) destroy = BELAY_LOOK_UP(curl_easy_cleanup);
  decltype(&curl_easy_setopt) set = BELAY_LOOK_UP(curl_easy_setopt);
  decltype(&curl_easy_perform) perform = BELAY_LOOK_UP(curl_easy_perform);
  decltype(&curl_easy_getinfo) get = BELAY_LOOK_UP(curl_easy_getinfo);
  decltype(&curl_easy_strerror) explain = BELAY_LOOK_UP(curl_easy_strerror);
  decltype(&curl_slist_append) append = BELAY_LOOK_UP(curl_slist_append);
  decltype(&curl_slist_free_all) free_list = BELAY_LOOK_UP(curl_slist_free_all);
  decltype(&curl_getdate) parse_date = BELAY_LOOK_UP(curl_getdate);
};

size_t keep_start(const char* bytes, size_t /*one*/, size_t count, void* text) {
  auto& kept = *static_cast<std::string*>(text);
  kept.append(bytes, std::min(count, kLongestBodyKept - kept.size()));
  return count;
}

// It keeps its connection between requests.
class Poster {
 public:
  bool start() {
    if (handle_ == nullptr) return false;
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_USERAGENT, "Belay/" BELAY_VERSION);
    set(CURLOPT_ACCEPT_ENCODING, "gzip");
    set(CURLOPT_WRITEFUNCTION, keep_start);
    set(CURLOPT_HEADERFUNCTION, keep_start);
    set(CURLOPT_ERRORBUFFER, trouble_.data());
    return true;
  }

  Fields post(const Fields& request) {
    if (!use_certificates(request[2], request[3], request[4]))
      return {"0", "This libcurl cannot use certificate files", "0"};
    curl_slist* list = curl_.append(nullptr, "Expect:");
    for (const std::string& header : std::span(request).subspan(6)) list = curl_.append(list, header.c_str());
    std::string head;
    std::string body;
    set(CURLOPT_URL, request[0].c_str());
    set(CURLOPT_TIMEOUT_MS, number<long>(request[1]));
    set(CURLOPT_HTTPHEADER, list);
    set(CURLOPT_POSTFIELDSIZE, static_cast<long>(request[5].size()));
    set(CURLOPT_POSTFIELDS, request[5].data());
    set(CURLOPT_WRITEDATA, &body);
    set(CURLOPT_HEADERDATA, &head);
    trouble_[0] = '\0';
    const CURLcode result = curl_.perform(handle_.get());
    curl_.free_list(list);
    // A status counts even if the connection broke after it.
    long status = 0;
    curl_.get(handle_.get(), CURLINFO_RESPONSE_CODE, &status);
    if (status < 200) return {"0", trouble_[0] != '\0' ? trouble_.data() : curl_.explain(result), "0"};
    return {std::to_string(status), body, std::to_string(retry_after(head))};
  }

 private:
  bool set(CURLoption option, auto value) { return curl_.set(handle_.get(), option, value) == CURLE_OK; }

  bool use_certificates(const std::string& authorities, const std::string& own, const std::string& key) {
    const auto use = [&](CURLoption option, const std::string& file) {
      return file.empty() || set(option, file.c_str());
    };
    // The named authorities take the place of the system's.
    if (!authorities.empty()) set(CURLOPT_CAPATH, nullptr);
    return use(CURLOPT_CAINFO, authorities) && use(CURLOPT_SSLCERT, own) && use(CURLOPT_SSLKEY, key);
  }

  // The header holds seconds or a date.
  int64_t retry_after(std::string_view head) const {
    for (std::string_view line : pieces(head, '\n')) {
      if (lowercase(take_until(line, ":")) != "retry-after") continue;
      const std::string value(trimmed(line));
      const std::optional<int64_t> seconds = to_integer<int64_t>(value);
      return seconds ? *seconds : curl_.parse_date(value.c_str(), nullptr) - time(nullptr);
    }
    return 0;
  }

  Libcurl curl_;
  std::array<char, CURL_ERROR_SIZE> trouble_{};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_.create(), curl_.destroy};
};

}  // namespace

Result<Service> open_curl() {
  if (const Status loaded = load("libcurl.so.4"); !loaded && !load("libcurl-gnutls.so.4"))
    return loaded.error();
  const auto poster = std::make_shared<Poster>();
  if (!poster->start()) return Error{"libcurl could not start"};
  return Service([poster](const Fields& request) { return poster->post(request); });
}

}  // namespace belay::bridge
