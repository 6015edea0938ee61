// Package binding is what command cabi, and through it the Python package, needs of the core.
// It makes no promise to anyone else.
//
// The host names an operation, and passes it a list of tagged arguments. The host also
// allocates everything large, because running out of memory is fatal in Go.
package binding

// operations lists what the host can call. Each one's comment names its arguments.
var operations = map[string]func(*call) error{
	"backends": backends,
	"release":  release,

	"fit_process":           fitProcess,
	"extend_process":        extendProcess,
	"open_process":          openProcess,
	"predict":               predict,
	"predict_classes":       predictClasses,
	"predict_jointly":       predictJointly,
	"differentiate":         differentiate,
	"leave_one_out":         leaveOneOut,
	"leave_one_out_classes": leaveOneOutClasses,
	"training_observations": trainingObservations,
	"whiten_by_process":     whitenByProcess,

	"fit_table":               fitTable,
	"open_table":              openTable,
	"table_means":             tableMeans,
	"table_quantiles":         tableQuantiles,
	"table_log_probabilities": tableLogProbabilities,
	"table_importances":       tableImportances,
	"table_explain":           tableExplain,
	"table_similar_rows":      tableSimilarRows,
	"table_effect":            tableEffect,

	"fit_structured":       fitStructured,
	"open_structured":      openStructured,
	"structured_means":     structuredMeans,
	"structured_quantiles": structuredQuantiles,
	"structured_classes":   structuredClasses,
	"new_items":            newItems,
	"item_keys":            itemKeys,
	"open_featurizer":      openFeaturizer,
	"add_to_sums":          addToSums,

	"fit_features":       fitFeatures,
	"open_features":      openFeatures,
	"transform_features": transformFeatures,

	"save": save,
	"load": load,

	"new_kernel":            newKernel,
	"fill":                  fill,
	"diagonal":              diagonal,
	"prepare":               prepare,
	"apply":                 apply,
	"apply_both":            applyBoth,
	"output_scale":          outputScale,
	"scale_derivatives":     scaleDerivatives,
	"input_bias_derivative": inputBiasDerivative,
	"input_gradient":        inputGradient,

	"new_network_kernel": newNetworkKernel,
	"new_serial_kernel":  newSerialKernel,
	"check_network":      checkNetwork,
	"built_network":      builtNetwork,
	"sequence_gradient":  sequenceGradient,
	"between_nodes":      betweenNodes,
	"dual":               dual,

	"factorize":           factorize,
	"solve":               solve,
	"solve_once":          solveOnce,
	"whiten":              whiten,
	"standardize":         standardize,
	"merge":               merge,
	"inspect_rows":        inspectRows,
	"inspect_targets":     inspectTargets,
	"needs_float64":       needsFloat64,
	"typical_norm":        typicalNorm,
	"tune":                tune,
	"learn_scales":        learnScales,
	"row_loss":            rowLoss,
	"new_exact":           newExact,
	"exact_predict":       exactPredict,
	"exact_leave_one_out": exactLeaveOneOut,
}
