#include "agent/cli/push/http.h"

#include <curl/curl.h>
#include <dlfcn.h>

#include <algorithm>
#include <csignal>

#include "agent/plumbing/text.h"

#define BELAY_FROM_CURL(name) reinterpret_cast<decltype(&(name))>(dlsym(library, #name))

namespace belay::cli::pushing {
namespace {

constexpr size_t kLongestBodyKept = size_t{64} << 10;

// Only what libcurl 7.29 has, which came with glibc 2.17.
struct Libcurl {
  void* library;
  decltype(&curl_easy_init) create = BELAY_FROM_CURL(curl_easy_init);
  decltype(&curl_easy_cleanup) destroy = BELAY_FROM_CURL(curl_easy_cleanup);
  decltype(&curl_easy_setopt) set = BELAY_FROM_CURL(curl_easy_setopt);
  decltype(&curl_easy_perform) perform = BELAY_FROM_CURL(curl_easy_perform);
  decltype(&curl_easy_getinfo) get = BELAY_FROM_CURL(curl_easy_getinfo);
  decltype(&curl_easy_strerror) explain = BELAY_FROM_CURL(curl_easy_strerror);
  decltype(&curl_slist_append) append = BELAY_FROM_CURL(curl_slist_append);
  decltype(&curl_slist_free_all) free_list = BELAY_FROM_CURL(curl_slist_free_all);
  decltype(&curl_getdate) parse_date = BELAY_FROM_CURL(curl_getdate);
};

size_t keep_start(const char* bytes, size_t /*one*/, size_t count, void* text) {
  auto& kept = *static_cast<std::string*>(text);
  kept.append(bytes, std::min(count, kLongestBodyKept - kept.size()));
  return count;
}

class CurlHttp final : public Http {
 public:
  CurlHttp(void* library, const Settings& settings) : curl_{library}, settings_(settings) {}

  Outcome<> prepare() {
    if (handle_ == nullptr) return command_failed("libcurl could not start");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_USERAGENT, "Belay/" BELAY_VERSION);
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(settings_.timeout.count()));
    set(CURLOPT_ACCEPT_ENCODING, "gzip");
    set(CURLOPT_WRITEFUNCTION, keep_start);
    set(CURLOPT_HEADERFUNCTION, keep_start);
    set(CURLOPT_ERRORBUFFER, trouble_.data());
    // The named authorities take the place of the system's.
    if (!settings_.certificate.empty()) set(CURLOPT_CAPATH, nullptr);
    for (const auto& [option, text] : {std::pair{CURLOPT_CAINFO, &settings_.certificate},
                                       std::pair{CURLOPT_SSLCERT, &settings_.client_certificate},
                                       std::pair{CURLOPT_SSLKEY, &settings_.client_key}}) {
      if (!text->empty() && !set(option, text->c_str()))
        return command_failed("This libcurl cannot use certificate files");
    }
    return Ok{};
  }

  Response post(const std::string& query, const std::vector<std::string>& headers,
                std::string_view body) override {
    curl_slist* list = curl_.append(nullptr, "Expect:");
    for (const std::string& header : headers) list = curl_.append(list, header.c_str());
    for (const auto& [name, value] : settings_.headers)
      list = curl_.append(list, (name + (value.empty() ? ";" : ": " + value)).c_str());
    Response response;
    std::string head;
    set(CURLOPT_URL, url_with(query).c_str());
    set(CURLOPT_HTTPHEADER, list);
    set(CURLOPT_POSTFIELDSIZE, static_cast<long>(body.size()));
    set(CURLOPT_POSTFIELDS, body.data());
    set(CURLOPT_WRITEDATA, &response.body);
    set(CURLOPT_HEADERDATA, &head);
    trouble_[0] = '\0';
    const CURLcode result = curl_.perform(handle_.get());
    curl_.free_list(list);
    // A status counts even if the connection broke after it.
    curl_.get(handle_.get(), CURLINFO_RESPONSE_CODE, &response.status);
    if (response.status < 200) return {.body = trouble_[0] != '\0' ? trouble_.data() : curl_.explain(result)};
    response.retry_after = retry_after(head);
    return response;
  }

 private:
  bool set(CURLoption option, auto value) { return curl_.set(handle_.get(), option, value) == CURLE_OK; }

  std::string url_with(const std::string& query) const {
    std::string url = settings_.address;
    if (!settings_.login.empty()) url.insert(url.find("://") + 3, settings_.login + "@");
    for (char separator = '?'; const std::string& part : {settings_.query, query}) {
      if (!part.empty()) url += std::exchange(separator, '&') + part;
    }
    return url;
  }

  // The header holds seconds or a date.
  std::chrono::seconds retry_after(std::string_view head) const {
    for (std::string_view line : pieces(head, '\n')) {
      if (lowercase(take_until(line, ":")) != "retry-after") continue;
      const std::string value(trimmed(line));
      const std::optional<int64_t> seconds = to_integer<int64_t>(value);
      return std::chrono::seconds(seconds ? *seconds
                                          : curl_.parse_date(value.c_str(), nullptr) - time(nullptr));
    }
    return {};
  }

  Libcurl curl_;
  const Settings& settings_;
  std::array<char, CURL_ERROR_SIZE> trouble_{};
  std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_.create(), curl_.destroy};
};

}  // namespace

Outcome<std::unique_ptr<Http>> Http::open(const Settings& settings) {
  void* library = dlopen("libcurl.so.4", RTLD_LAZY);
  if (library == nullptr) library = dlopen("libcurl-gnutls.so.4", RTLD_LAZY);
  if (library == nullptr)
    return command_failed("push needs libcurl.so.4, which could not be loaded",
                          "Install libcurl4 or libcurl.");
  signal(SIGPIPE, SIG_IGN);  // With CURLOPT_NOSIGNAL, that is left to the caller.
  auto http = std::make_unique<CurlHttp>(library, settings);
  if (const Outcome<> prepared = http->prepare(); !prepared) return prepared.error();
  return std::unique_ptr<Http>(std::move(http));
}

}  // namespace belay::cli::pushing
