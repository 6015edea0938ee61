/* The C interface of fastntk. It is private to the Python package. */
#include <stdint.h>

/* What an argument holds. */
enum { FASTNTK_INT, FASTNTK_FLOAT, FASTNTK_TEXT, FASTNTK_FLOATS, FASTNTK_INTS };

/* What fastntk_call returns. All but FASTNTK_OK come with a message. */
enum { FASTNTK_OK, FASTNTK_INVALID, FASTNTK_CANCELLED, FASTNTK_FAILED, FASTNTK_SINGULAR };

/* One argument. Each operation checks the kinds and lengths of those it gets. */
typedef struct {
  int64_t kind;
  int64_t integer; /* an int, or the number of elements at data */
  double real;
  void *data; /* bytes, float64 or int64 */
} fastntk_arg;

/* The host's own functions. Any other number is one that it passed as an argument. */
enum { FASTNTK_ALLOCATE = 1, FASTNTK_FREE, FASTNTK_WARN };

/* Runs a function of the host, on the thread that made the current call. On success,
   and only then, the host overwrites args[0] with an array of floats, which may be empty. */
typedef void (*fastntk_host)(int64_t function, fastntk_arg *args, int64_t count);

/* The Fortran routines that the host lends. */
typedef struct {
  void *dgemm, *dgemv, *dsyrk, *dtrmm, *dtrsm, *dtrsv, *dpotrf, *dtrtri;
} fastntk_routines;
