/* Belay's C API. Its names and signatures are those that clients of async-profiler use. */

#ifndef BELAY_ASPROF_H
#define BELAY_ASPROF_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NULL for success. An error stays valid until the process ends, and is not to be freed. */
typedef const char* asprof_error_t;

/* Receives output, on the calling thread. The bytes have no terminator, and last only for the call. */
typedef void (*asprof_writer_t)(const char* bytes, size_t size);

/* Call this first. Further calls do nothing. */
void asprof_init(void);

/* Runs an option string, such as "start,event=cpu" or "stop,collapsed", in this process. Any thread may
 * call it, attached to a JVM or not, but not in a signal handler, nor while another is creating the JVM.
 * `writer` may be NULL. */
asprof_error_t asprof_execute(const char* command, asprof_writer_t writer);

/* The error's message, or NULL for NULL. */
const char* asprof_error_str(asprof_error_t error);

/* For callers that find the functions with dlsym. */
typedef void (*asprof_init_t)(void);
typedef asprof_error_t (*asprof_execute_t)(const char* command, asprof_writer_t writer);
typedef const char* (*asprof_error_str_t)(asprof_error_t error);

#ifdef __cplusplus
}
#endif

#endif
