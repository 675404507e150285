// All that runs between two readings of the counters. None of it branches, so its cost is fixed.

// QEMU counts packets, instructions and HVX instructions in control registers 20 to 22, for which
// the assembler has no names. This reads them into three registers from `first` on.
.macro READ_COUNTERS first
	.word 0x6a14c000 + \first
	.word 0x6a15c000 + \first + 1
	.word 0x6a16c000 + \first + 2
.endm

.macro FUNCTION name
	.globl \name
	.hidden \name
	.type \name, @function
\name:
.endm

// What KdynoCall needs after the call lies here, since a kernel may spoil any register.
	.equ SAVED, 0  // r16 to r27.
	.equ FRAME, 48
	.equ READING, 52
	.equ COUNTERS, 56
	.lcomm kept, 72, 8

// Stores each pair of registers that a function must preserve, or adds how it differs to r5:4.
.macro STORE pair, offset
	memd(r9 + #SAVED + \offset) = \pair
.endm
.macro COMPARE pair, offset
	r7:6 = memd(r9 + #SAVED + \offset)
	r7:6 = xor(r7:6, \pair)
	r5:4 = or(r5:4, r7:6)
	\pair = memd(r9 + #SAVED + \offset)
.endm
.macro FOR_PRESERVED action
	\action r17:16, 0
	\action r19:18, 8
	\action r21:20, 16
	\action r23:22, 24
	\action r25:24, 32
	\action r27:26, 40
.endm

	.text
	// QEMU takes a signal where a page ends, too, so this lies within one.
	.p2align 9

// void KdynoCall(uintptr_t function, const uint32_t* registers, char* stack, struct Reading*)
	FUNCTION KdynoCall
	allocframe(#0)
	r9 = ##kept
	FOR_PRESERVED STORE
	memw(r9 + #FRAME) = fp
	memw(r9 + #READING) = r3
	r28 = r0
	sp = r2
	r5 = memw(r1 + #20)
	r4 = memw(r1 + #16)
	r3 = memw(r1 + #12)
	r2 = memw(r1 + #8)
	r0 = memw(r1 + #0)
	r1 = memw(r1 + #4)
	READ_COUNTERS 6
	memw(r9 + #COUNTERS) = r6
	memw(r9 + #COUNTERS + 4) = r7
	memw(r9 + #COUNTERS + 8) = r8
	callr r28
	READ_COUNTERS 0
	r3 = memw(##kdyno_ticks)
	r9 = ##kept
	r6 = memw(r9 + #COUNTERS)
	r7 = memw(r9 + #COUNTERS + 4)
	r8 = memw(r9 + #COUNTERS + 8)
	r0 = sub(r0, r6)
	r1 = sub(r1, r7)
	r2 = sub(r2, r8)
	r5 = #0
	r4 = fp
	fp = memw(r9 + #FRAME)
	r4 = xor(r4, fp)
	FOR_PRESERVED COMPARE
	r4 = or(r4, r5)
	r9 = memw(r9 + #READING)
	memw(r9 + #0) = r0
	memw(r9 + #4) = r1
	memw(r9 + #8) = r2
	memw(r9 + #12) = r3
	memw(r9 + #16) = r4
	dealloc_return

// void KdynoReadCounters(uint32_t counters[3])
	FUNCTION KdynoReadCounters
	READ_COUNTERS 1
	memw(r0 + #0) = r1
	memw(r0 + #4) = r2
	memw(r0 + #8) = r3
	jumpr lr

// The shortest function that there is: one packet, of one instruction.
	FUNCTION KdynoReturn
	jumpr lr
