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

	.text
	// QEMU takes a signal where a page ends, too, so this lies within one.
	.p2align 8

// void KdynoCall(uintptr_t function, const uint32_t* registers, char* stack, struct Reading*)
	FUNCTION KdynoCall
	allocframe(#16)
	memd(fp + #-8) = r17:16
	memd(fp + #-16) = r19:18
	r19 = r3
	r28 = r0
	sp = r2
	r5 = memw(r1 + #20)
	r4 = memw(r1 + #16)
	r3 = memw(r1 + #12)
	r2 = memw(r1 + #8)
	r0 = memw(r1 + #0)
	r1 = memw(r1 + #4)
	READ_COUNTERS 16
	callr r28
	READ_COUNTERS 0
	r3 = memw(##kdyno_ticks)
	r0 = sub(r0, r16)
	r1 = sub(r1, r17)
	r2 = sub(r2, r18)
	memw(r19 + #0) = r0
	memw(r19 + #4) = r1
	memw(r19 + #8) = r2
	memw(r19 + #12) = r3
	r17:16 = memd(fp + #-8)
	r19:18 = memd(fp + #-16)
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
