/* The C interface of fastntk. It is private to the Python package.
   ntkcore/binding/abi.go has the kinds of argument, the statuses and the numbers of the functions. */
#include <stdint.h>

/* One argument. Each operation checks the kinds and lengths of those it gets. */
typedef struct {
  int64_t kind;
  int64_t integer; /* an int, or the number of elements at data */
  double real;
  void *data; /* bytes, float64 or int64 */
} fastntk_arg;

/* Runs a function of the host, on the thread that made the current call. On success,
   and only then, the host overwrites args[0] with an array of floats, which may be empty. */
typedef void (*fastntk_host)(int64_t function, fastntk_arg *args, int64_t count);

/* The Fortran routines that the host lends. */
typedef struct {
  void *dgemm, *dgemv, *dsyrk, *dtrmm, *dtrsm, *dtrsv, *dpotrf, *dtrtri;
  int64_t is_wide; /* 1 if their integers have 64 bits, and 0 if they have 32 */
} fastntk_routines;
