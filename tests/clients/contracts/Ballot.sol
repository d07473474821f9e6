// SPDX-License-Identifier: MIT
pragma solidity ^0.8.0;

contract Ballot {
    struct Voter { bool hasVoted; uint8 choice; }
    mapping(address => Voter) voters;
    uint yes;
    uint no;
    uint total;

    function vote(uint8 choice) public {
        require(!voters[msg.sender].hasVoted && choice < 2 && total < 1000);
        voters[msg.sender] = Voter(true, choice);
        if (choice == 1) yes++; else no++;
        total++;
        assert(voters[msg.sender].hasVoted); // holds
    }

    function check() public view {
        assert(yes + no == total); // holds
        assert(yes >= no); // fails
    }
}
