package main

/*
#include "abi.h"

// Fortran takes every argument by address.
typedef void *p;

// The host's integers have 32 bits, or else all have 64.
static int is_wide;
static void set_wide(int wide) { is_wide = wide; }
#define INT(value) (is_wide ? (p)&(int64_t){value} : (p)&(int32_t){value})

static void gemm(p f, char ta, char tb, int m, int n, int k, double alpha, p a, int lda, p b, int ldb,
                 double beta, p c, int ldc) {
  ((void (*)(p, p, p, p, p, p, p, p, p, p, p, p, p))f)(&ta, &tb, INT(m), INT(n), INT(k), &alpha, a, INT(lda), b, INT(ldb), &beta, c, INT(ldc));
}
static void gemv(p f, char t, int m, int n, double alpha, p a, int lda, p x, int incx, double beta, p y, int incy) {
  ((void (*)(p, p, p, p, p, p, p, p, p, p, p))f)(&t, INT(m), INT(n), &alpha, a, INT(lda), x, INT(incx), &beta, y, INT(incy));
}
static void syrk(p f, char uplo, char t, int n, int k, double alpha, p a, int lda, double beta, p c, int ldc) {
  ((void (*)(p, p, p, p, p, p, p, p, p, p))f)(&uplo, &t, INT(n), INT(k), &alpha, a, INT(lda), &beta, c, INT(ldc));
}
static void trxm(p f, char side, char uplo, char t, char diag, int m, int n, double alpha, p a, int lda, p b, int ldb) {
  ((void (*)(p, p, p, p, p, p, p, p, p, p, p))f)(&side, &uplo, &t, &diag, INT(m), INT(n), &alpha, a, INT(lda), b, INT(ldb));
}
static void trsv(p f, char uplo, char t, char diag, int n, p a, int lda, p x, int incx) {
  ((void (*)(p, p, p, p, p, p, p, p))f)(&uplo, &t, &diag, INT(n), a, INT(lda), x, INT(incx));
}
static int potrf(p f, char uplo, int n, p a, int lda) {
  int64_t info = 0; // a narrow result leaves its other half 0
  ((void (*)(p, p, p, p, p))f)(&uplo, INT(n), a, INT(lda), &info);
  return info != 0;
}
static int trtri(p f, char uplo, char diag, int n, p a, int lda) {
  int64_t info = 0; // a narrow result leaves its other half 0
  ((void (*)(p, p, p, p, p, p))f)(&uplo, &diag, INT(n), a, INT(lda), &info);
  return info != 0;
}
*/
import "C"

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	gonumblas "gonum.org/v1/gonum/blas/gonum"
	gonumlapack "gonum.org/v1/gonum/lapack/gonum"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// hostBLAS and hostLAPACK are gonum's routines, with the host's in place of
// those that take the time. Fortran stores matrices by columns, so it sees each
// of ours as its transpose.
type hostBLAS struct {
	gonumblas.Implementation
	routines C.fastntk_routines
}

type hostLAPACK struct {
	gonumlapack.Implementation
	routines C.fastntk_routines
}

func useRoutines(routines C.fastntk_routines) {
	C.set_wide(C.int(routines.is_wide))
	blas64.Use(hostBLAS{routines: routines})
	lapack64.Use(hostLAPACK{routines: routines})
}

// isTiny reports whether work stays with gonum. The kernels' tables are fitted by
// such work, and so do not depend on the host's library.
func isTiny(m, n, k int) bool { return float64(m)*float64(n)*float64(k) <= 512 }

// start returns the address of a matrix, and panics unless the slice holds it.
func start(values []float64, rows, columns, stride int) C.p {
	_ = values[columns-1 : (rows-1)*stride+columns : len(values)]
	return C.p(&values[0])
}

// stored returns the shape of a matrix that has the given one after op.
func stored(op blas.Transpose, rows, columns int) (int, int) {
	if op == blas.NoTrans {
		return rows, columns
	}
	return columns, rows
}

func otherOp(op blas.Transpose) C.char {
	if op == blas.NoTrans {
		return 'T'
	}
	return 'N'
}

func otherTriangle(uplo blas.Uplo) C.char { return C.char(blas.Upper ^ blas.Lower ^ uplo) }
func otherSide(side blas.Side) C.char     { return C.char(blas.Left ^ blas.Right ^ side) }

func (h hostBLAS) Dgemm(opA, opB blas.Transpose, m, n, k int, alpha float64, a []float64, lda int, b []float64, ldb int, beta float64, c []float64, ldc int) {
	if isTiny(m, n, k) {
		h.Implementation.Dgemm(opA, opB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
		return
	}
	aRows, aColumns := stored(opA, m, k)
	bRows, bColumns := stored(opB, k, n)
	left, right, out := start(a, aRows, aColumns, lda), start(b, bRows, bColumns, ldb), start(c, m, n, ldc)
	if n == 1 && opB == blas.NoTrans { // dgemm would first copy the whole of a
		C.gemv(C.p(h.routines.dgemv), otherOp(opA), C.int(aColumns), C.int(aRows),
			C.double(alpha), left, C.int(lda), right, C.int(ldb), C.double(beta), out, C.int(ldc))
		return
	}
	C.gemm(C.p(h.routines.dgemm), C.char(opB), C.char(opA), C.int(n), C.int(m), C.int(k),
		C.double(alpha), right, C.int(ldb), left, C.int(lda), C.double(beta), out, C.int(ldc))
}

func (h hostBLAS) Dsyrk(uplo blas.Uplo, op blas.Transpose, n, k int, alpha float64, a []float64, lda int, beta float64, c []float64, ldc int) {
	if isTiny(n, n, k) {
		h.Implementation.Dsyrk(uplo, op, n, k, alpha, a, lda, beta, c, ldc)
		return
	}
	rows, columns := stored(op, n, k)
	C.syrk(C.p(h.routines.dsyrk), otherTriangle(uplo), otherOp(op), C.int(n), C.int(k),
		C.double(alpha), start(a, rows, columns, lda), C.int(lda), C.double(beta), start(c, n, n, ldc), C.int(ldc))
}

func triangleOrder(side blas.Side, m, n int) int {
	if side == blas.Left {
		return m
	}
	return n
}

func (h hostBLAS) Dtrmm(side blas.Side, uplo blas.Uplo, op blas.Transpose, diag blas.Diag, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int) {
	order := triangleOrder(side, m, n)
	if isTiny(m, n, order) {
		h.Implementation.Dtrmm(side, uplo, op, diag, m, n, alpha, a, lda, b, ldb)
		return
	}
	C.trxm(C.p(h.routines.dtrmm), otherSide(side), otherTriangle(uplo), C.char(op), C.char(diag), C.int(n), C.int(m),
		C.double(alpha), start(a, order, order, lda), C.int(lda), start(b, m, n, ldb), C.int(ldb))
}

func (h hostBLAS) Dtrsm(side blas.Side, uplo blas.Uplo, op blas.Transpose, diag blas.Diag, m, n int, alpha float64, a []float64, lda int, b []float64, ldb int) {
	order := triangleOrder(side, m, n)
	if isTiny(m, n, order) {
		h.Implementation.Dtrsm(side, uplo, op, diag, m, n, alpha, a, lda, b, ldb)
		return
	}
	triangle, right := start(a, order, order, lda), start(b, m, n, ldb)
	switch {
	case alpha == 1 && side == blas.Left && n == 1:
		C.trsv(C.p(h.routines.dtrsv), otherTriangle(uplo), otherOp(op), C.char(diag), C.int(m), triangle, C.int(lda), right, C.int(ldb))
	case alpha == 1 && side == blas.Right && m == 1:
		C.trsv(C.p(h.routines.dtrsv), otherTriangle(uplo), C.char(op), C.char(diag), C.int(n), triangle, C.int(lda), right, 1)
	default:
		C.trxm(C.p(h.routines.dtrsm), otherSide(side), otherTriangle(uplo), C.char(op), C.char(diag), C.int(n), C.int(m),
			C.double(alpha), triangle, C.int(lda), right, C.int(ldb))
	}
}

func (h hostLAPACK) Dpotrf(uplo blas.Uplo, n int, a []float64, lda int) (ok bool) {
	if isTiny(n, n, n) {
		return h.Implementation.Dpotrf(uplo, n, a, lda)
	}
	return C.potrf(C.p(h.routines.dpotrf), otherTriangle(uplo), C.int(n), start(a, n, n, lda), C.int(lda)) == 0
}

func (h hostLAPACK) Dtrtri(uplo blas.Uplo, diag blas.Diag, n int, a []float64, lda int) (ok bool) {
	if isTiny(n, n, n) {
		return h.Implementation.Dtrtri(uplo, diag, n, a, lda)
	}
	return C.trtri(C.p(h.routines.dtrtri), otherTriangle(uplo), C.char(diag), C.int(n), start(a, n, n, lda), C.int(lda)) == 0
}
