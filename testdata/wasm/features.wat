;; An instruction of each shape that came after WebAssembly 1.0. Many immediates are 16, the opcode of
;; `call`, so that a reader which takes one for an instruction goes wrong. It exits with the sum, 60.
(module
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (type $unary (func (param i32) (result i32)))
  (memory (export "memory") 1)
  (table $functions 8 funcref)
  (table $things 2 externref)
  (tag $problem (param i32))
  (global $chosen funcref (ref.func $by_global))
  (global $started (mut i32) (i32.const 0))
  (elem (table $functions) (i32.const 0) func $by_table)
  (elem $later funcref (ref.func $by_segment) (ref.null func))
  (elem declare func $by_reference)
  (data $bytes "\01\02\03\04")
  (start $before)

  (func $before (global.set $started (i32.const 1)))
  (func $by_table (type $unary) (i32.add (local.get 0) (i32.const 1)))
  (func $by_segment (type $unary) (i32.add (local.get 0) (i32.const 2)))
  (func $by_global (type $unary) (i32.add (local.get 0) (i32.const 3)))
  (func $by_reference (type $unary) (i32.add (local.get 0) (i32.const 4)))

  (func $references (result i32) ;; 10
    (table.init $functions $later (i32.const 5) (i32.const 0) (i32.const 2))
    (elem.drop $later)
    (table.copy $functions $functions (i32.const 1) (i32.const 5) (i32.const 1))
    (table.set $functions (i32.const 2) (global.get $chosen))
    (table.fill $functions (i32.const 3) (ref.func $by_reference) (i32.const 1))
    (drop (table.grow $things (ref.null extern) (table.size $things)))
    (drop (ref.is_null
      (select (result externref) (table.get $things (i32.const 0)) (ref.null extern) (i32.const 1))))
    (call_indirect $functions (type $unary) (i32.const 0) (i32.const 0))
    (call_indirect $functions (type $unary) (i32.const 1))
    (call_indirect $functions (type $unary) (i32.const 2))
    (call_indirect $functions (type $unary) (i32.const 3)))

  (func $bulk (result i32) ;; 4
    (memory.init $bytes (i32.const 0) (i32.const 0) (i32.const 4))
    (data.drop $bytes)
    (memory.copy (i32.const 16) (i32.const 0) (i32.const 4))
    (memory.fill (i32.const 0) (i32.const 0) (i32.const 4))
    (drop (i32.trunc_sat_f64_s (f64.const 0x1.0101010101010p-766)))
    (i32.extend8_s (i32.load8_u offset=16 (i32.const 3))))

  (func $vectors (result i32) (local $v v128) ;; 16
    (local.set $v (v128.const i8x16 16 16 16 16 16 16 16 16 16 16 16 16 16 16 16 16))
    (local.set $v (i8x16.shuffle 16 16 16 16 16 16 16 16 16 16 16 16 16 16 16 16
      (v128.load offset=16 (i32.const 0)) (local.get $v)))
    (v128.store8_lane offset=16 11 (i32.const 64) (local.get $v))
    (local.set $v (v128.load8_lane offset=16 11 (i32.const 64) (i8x16.splat (i32.const 0))))
    (drop (i32x4.dot_i16x8_s (v128.load32_zero offset=16 (i32.const 0)) (local.get $v)))
    (i8x16.extract_lane_u 11 (local.get $v)))

  (func $pair (result i32 i32) (i32.const 9) (i32.const 2))
  (func $values (result i32) ;; 7
    (call $pair)
    (block (param i32 i32) (result i32) (i32.sub) (br_table 0 0 (i32.const 16))))

  ;; Far more rounds than any stack would hold.
  (func $even (type $unary)
    (if (i32.eqz (local.get 0)) (then (return_call_indirect (type $unary) (i32.const 16) (i32.const 0))))
    (return_call $odd (i32.sub (local.get 0) (i32.const 1))))
  (func $odd (type $unary) (return_call $even (i32.sub (local.get 0) (i32.const 1))))

  (func $thrower (throw $problem (i32.const 4)))
  (func $catcher (result i32) ;; 5
    (try (result i32) (do (call $thrower) (i32.const 0)) (catch $problem (call $by_table))))

  (func $_start (export "_start")
    (i32.add (global.get $started) (call $references))
    (i32.add (call $bulk))
    (i32.add (call $vectors))
    (i32.add (call $values))
    (i32.add (call $even (i32.const 10000000))) ;; 17
    (i32.add (call $catcher))
    (call $exit)))
